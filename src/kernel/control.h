/* Telling the programs what to measure, and by what to judge it. */
#ifndef KERNEL_CONTROL_H
#define KERNEL_CONTROL_H

#include "abi/nodes.h"
#include "kernel/load.h"

#include <stdint.h>

/* Turning it off leaves the open calls for kernel_list_open_calls to take. */
void kernel_measure(struct kernel *kernel, bool on);
bool kernel_is_measuring(const struct kernel *kernel);

void kernel_set_callback(struct kernel *kernel, int callback, const struct callback_setup *setup);
/* From now on each call of the syscall NAME, in either ABI, counts for CALLBACK. */
void kernel_time_syscall(struct kernel *kernel, const char *name, int callback);
void kernel_set_callback_flag(struct kernel *kernel, int callback, enum callback_flag flag,
			      bool on);

/* Returns the number for a callback_setup, or 0 if there is no room. */
uint8_t kernel_add_scheme(struct kernel *kernel, const struct scheme *scheme);

/* For all its threads: a new one gets a stream only if it KEEPS_STREAMS. */
void kernel_set_node_pace(struct kernel *kernel, uint32_t node, struct pace pace,
			  bool keeps_streams);
/* For the threads that process PID starts from now on. */
void kernel_bequeath_pace(struct kernel *kernel, uint32_t node, uint32_t pid, struct pace pace);
void kernel_set_stream_pace(struct kernel *kernel, uint32_t stream, struct pace pace,
			    const struct stream_clock *clock);

/* BPF sends the COUNT worst calls from now on, however bad the earlier ones were. */
void kernel_rank_late_calls(struct kernel *kernel, uint32_t count);
void kernel_rank_slow_calls(struct kernel *kernel, uint32_t count);

#endif
