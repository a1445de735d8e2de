/* The processes and threads that the programs follow. */
#ifndef KERNEL_PROCESSES_H
#define KERNEL_PROCESSES_H

#include "abi/records.h"
#include "base/vec.h"
#include "kernel/load.h"

#include <stdint.h>
#include <sys/types.h>

/* The kernel's own id of a thread that we know as VISIBLE; 0 if there is none. */
uint32_t kernel_global_id(const struct kernel *kernel, pid_t visible);
/* What keeps that thread stopped or frozen now; INCIDENT_TYPES if nothing does. */
enum incident_type kernel_read_stop(const struct kernel *kernel, pid_t pid, pid_t tid);

/* Returns its tgid, or 0 on failure. BPF adds the children of a launch, and removes all that exit.
 */
uint32_t kernel_add_process(struct kernel *kernel, pid_t pid, struct cbt_error *error);
/* False if it is not followed, or no longer. */
bool kernel_read_process(const struct kernel *kernel, uint32_t tgid, struct process_entry *entry);
/* Changes whenever a thread of any of them starts or exits. */
uint32_t kernel_thread_changes(const struct kernel *kernel);
/* Changes whenever any process of the machine starts, if graphs are watched. */
uint32_t kernel_new_processes(const struct kernel *kernel);

/* Calls with HANDLE are another plug-in instance's from now on. Returns what their nodes have. */
uint64_t kernel_create_instance(struct kernel *kernel, pid_t pid, uint64_t handle);

/* False if there is no room. */
bool kernel_choose(struct kernel *kernel, pid_t tid, const struct choice *choice);

/* While on, the first WAITS_PER_WATCH waits of each of its threads are sent. */
void kernel_watch(struct kernel *kernel, uint32_t tgid, bool on);

struct open_call_list {
	const struct open_call_record *items; /* valid until the next list */
	size_t count, missing;
};

/* While nothing is measured, each call is listed once, and BPF then forgets it. */
struct open_call_list kernel_list_open_calls(struct kernel *kernel);

#endif
