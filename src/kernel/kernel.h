/* The inside of a struct kernel, for this folder alone. */
#ifndef KERNEL_KERNEL_H
#define KERNEL_KERNEL_H

#include "abi/holds.h"
#include "abi/nodes.h"
#include "abi/records.h"
#include "abi/sched_log.h"
#include "base/atomic.h"
#include "kernel/closer.h"
#include "kernel/load.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "cbtrace.skel.h"

#define MAP_FD(kernel, name) bpf_map__fd((kernel)->skeleton->maps.name)
/* Negative if it was not loaded. */
#define PROGRAM_FD(kernel, name) bpf_program__fd((kernel)->skeleton->progs.name)

struct kernel {
	struct cbtrace_bpf *skeleton;
	struct cbtrace_bpf__bss *shared;
	uint64_t longest_hold_ns;
	struct load_options options;
	struct closer closer;
	uint32_t last_watch;

	/* Both banks of each. */
	struct node_stats *node_stats;
	struct stream_stats *stream_stats;
	struct chunk *chunks;
};

#endif
