/* The names by which BPF follows threads by itself; see abi/thread_names.h. */
#ifndef KERNEL_THREAD_NAMES_H
#define KERNEL_THREAD_NAMES_H

#include "abi/thread_names.h"
#include "kernel/load.h"

#include <stdint.h>
#include <sys/types.h>

/* Below MAX_NAME_GLOBS, in order. TEXT must fit a name_glob. */
void kernel_set_name_glob(struct kernel *kernel, size_t index, const char *text);
size_t kernel_spares_wanted(const struct kernel *kernel, size_t glob);
void kernel_give_spare(struct kernel *kernel, size_t glob, int callback);
void kernel_set_name_owner(struct kernel *kernel, const char *name, pid_t pid, int callback);

#endif
