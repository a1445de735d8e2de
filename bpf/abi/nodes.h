/* The nodes and streams that BPF makes as calls come. User space sets their paces. */
#ifndef BPF_ABI_NODES_H
#define BPF_ABI_NODES_H

#include "abi/settings.h"

/* A callback, or one instance of it, under a parent node. */
struct node_entry {
	__u64 instance, alias; /* an alias is a scope's name that was given only at its end */
	struct pace pace;
	struct pace
		inherited; /* what short-lived threads showed, for the next ones of process heir */
	__u64 calls_skipped, first_start;
	__u64 last_start; /* on any thread */
	__u64 stall_end,
		stall_ns; /* the latest gap of a thread, as far as no other called either */
	__u64 cost_ns;	  /* what tracing has cost its calls so far, estimated */
	__u32 parent, callback, pid, heir;
	__u32 ready;
	__u32 tid; /* of a stage's latest call */
	__u8 infers_period, spans_processes;
	__u8 has_other_instances; /* it stands for all that came after MAX_INSTANCE_NODES */
};

#define MAX_INSTANCE_NODES (MAX_NODES / 2) /* objects have no bound: they must leave room */

struct node_table {
	__u32 count;
	__u64 early_unmatched_end; /* the latest end of a scope that began before we came */
	struct node_entry entries[MAX_NODES];
};

#define SHORTEST_PERIOD_NS 250000

enum stream_state {
	STREAM_FREE,
	STREAM_OPEN,
	STREAM_ENDED,	 /* its thread has exited */
	STREAM_DRAINING, /* user space takes its last counts, and then frees it */
};

/* Where a stream's period is declared, so that BPF can follow a change before user space does. */
struct stream_clock {
	__u64 longest_silence; /* what its buffer outlasts; 0 for a period and a half */
	__u64 address; /* of a word in the target that the period is proportional to, or 0 */
	__u32 value;   /* that word, as of the pace */
	__u8 is_timer;
	__u8 is_deep; /* its deadline is a buffer of several periods, which slow calls use up */
	__u8 deadline_is_fixed;
};

/* What BPF remembers of a stream's latest call. */
struct stream_past {
	__u64 arrears; /* how much of the deadline was gone when it began */
	__u32 sleeps, ticks, clock_value;
	__u8 missed, catches_up, clock_shrank;
};

/* One thread's calls of a root that was given no period. Its pace, once set, replaces the node's.
 */
struct stream {
	struct pace pace;
	struct stream_clock clock;
	struct stream_past past;
	__u64 sp; /* at its latest call's end */
	__u32 state, node, pid, tid, thread_serial;
};

struct stream_table {
	struct stream entries[MAX_STREAMS];
	__u64 opened; /* ever; each takes the first free entry, so none lies beyond this many */
};

/* An address in one process. */
struct pointer_key {
	__u64 pointer;
	__u32 pid, unused;
};

/* A plug-in's handle has, from this bit up, how many instances were created at its address. */
#define INSTANCE_COUNT_SHIFT 48

#endif
