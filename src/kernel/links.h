/* Attaching programs. Each link is a descriptor, so the kernel removes them all when we die. */
#ifndef KERNEL_LINKS_H
#define KERNEL_LINKS_H

#include "base/vec.h"

#include <stdint.h>
#include <sys/types.h>

#define ATTACH_UPROBE_MULTI 48 /* newer than the headers that we build with */

struct perf_event_attr;

struct uprobe_batch {
	int file;
	pid_t pid;
	bool on_return;
	size_t count;
	const uint64_t *offsets, *semaphores, *cookies;
};

/* Those that return a link return -1 and set errno on failure. */
int link_perf_event(int program, struct perf_event_attr *event, pid_t tid, int cpu,
		    uint64_t cookie);
int link_uprobe_batch(int program, const struct uprobe_batch *batch);
int link_uprobe(int program, const struct uprobe_batch *batch, size_t index);

/* Whether link_uprobe_batch works here, for every thread of a process. */
bool can_batch_uprobes(void);

/*
 * A uretprobe also acts in other processes that have anybody's probe at its address. Whether this
 * kernel spares them if it comes from link_uprobe; none does for a batch.
 */
bool can_confine_uretprobes(void);

/* The kernel's number for perf's uprobe events, or -1. */
int uprobe_event_type(void);

#endif
