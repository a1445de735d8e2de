/* What the programs count. Results go to one of two banks while user space empties the other. */
#ifndef BPF_ABI_COUNTERS_H
#define BPF_ABI_COUNTERS_H

#include "abi/limits.h"

#define MAX_CHUNKS 8192	 /* for each bank */
#define MAX_TALLIES 8192 /* likewise */

struct banks {
	__u32 current, chunks_used[2], rows_used[2];
	__u32 has_tallies[2]; /* even an empty table is slow to look through */
	struct {
		__u32 count, padding[15];
	} writers[MAX_CPUS]; /* programs that are writing to a bank */
};

#define SUB_BUCKET_BITS 6
#define CHUNK_BUCKETS (1 << SUB_BUCKET_BITS)
#define LARGEST_BIT 47 /* 78 hours; longer values share the last bucket */
#define OCTAVES (LARGEST_BIT - SUB_BUCKET_BITS + 2)
#define LOG2_ROWS (LARGEST_BIT + 2)

/* One power of two in equal buckets. The first octave holds 0 to 63, exactly. */
struct chunk {
	__u32 counts[CHUNK_BUCKETS];
};

struct extremes {
	__u64 inverted_min, max, sum; /* inverted, so that zeroed memory is an empty histogram */
};

struct fine_hist {
	struct extremes extremes;
	__u32 spilled;	       /* values for which no chunk was left */
	__u32 chunks[OCTAVES]; /* index + 1 in the bank's pool */
};

enum node_hist {
	HIST_DURATION,
	HIST_ONCPU,
	HIST_OFFCPU,
	HIST_INTERVAL, /* except those that are in a stream's */
	HIST_WAKEUP,
	HIST_UNBROKEN, /* calls that never left the CPU: they are in none of the first three */
	NODE_HISTS
};

/* In the order of the model's causes. */
enum part {
	PART_WAKEUP,
	PART_CPU,
	PART_BLOCKED,
	PART_PREEMPTED,
	PART_FAULT,
	PART_IRQ,
	PARTS
};

struct node_stats {
	struct fine_hist hists[NODE_HISTS];
	__u64 blocked_ns, bytes;
	__u32 abandoned, untimed, untimed_audited, gaps, migrations, late[PARTS];
	__u32 below_period, under_band, over_band, touched;
};

/* The node's stats have these calls too, but not their intervals and gaps. */
struct stream_stats {
	struct fine_hist intervals;
	__u64 busy_ns, longest_ns;
	__u64 last_end;	    /* of the latest call */
	__u64 gap_limit;    /* the least by which one of the gaps was judged */
	__u64 timer_period; /* that of the timer which its thread waits for, or 0 */
	__u32 calls, late, gaps;
	__u32 wakes;	     /* intervals in which the thread slept, or its timer ticked */
	__u32 sleeps, ticks; /* how often it did */
	__u8 ends_in_gap, clock_changed;
};

enum tally_type {
	TALLY_SYSCALL,	    /* what: the number, with COMPAT_SYSCALL */
	TALLY_FAULT,	    /* what: 1 if major */
	TALLY_ALLOC,	    /* what: the site */
	TALLY_LOCK,	    /* likewise */
	TALLY_LIBRARY_CALL, /* likewise */
	TALLY_SAMPLE,
	TALLY_LEAF,	  /* a sample of a call on time; value: the address; what: the process */
	TALLY_KEY,	  /* what: NONE for the row of all that did not fit */
	TALLY_CLIENT,	  /* what: likewise, or a serial that tells apart clients of one address */
	TALLY_LAST_CYCLE, /* one that its thread's exit ended; value: when it began */
	TALLY_STAGE,	  /* see enum stage_fact */
};

#define COMPAT_SYSCALL 0x8000

/* A syscall's detail: one of these, or DETAIL_FUTEX plus the operation. */
enum detail {
	DETAIL_NONE,
	DETAIL_FILE,
	DETAIL_DIRECTORY,
	DETAIL_PIPE,
	DETAIL_SOCKET,
	DETAIL_TERMINAL,
	DETAIL_SOUND,
	DETAIL_DEVICE,
	DETAIL_EVENTFD,
	DETAIL_TIMERFD,
	DETAIL_SIGNALFD,
	DETAIL_EPOLL,
	DETAIL_OTHER,
	DETAIL_NULL, /* no descriptor, but what was freed */
	DETAIL_FUTEX = 0x100,
};

struct tally_key {
	__u64 value;
	__u32 node, stack, what;
	__u16 detail;
	__u8 type, between;
};

struct tally {
	struct extremes extremes;
	__u64 blocked_ns, bytes;
	__u64 first_at;
	__u32 count, blocked, errors;
	__u32 rows[LOG2_ROWS]; /* 0, then one for each power of two */
};

enum loss_kind {
	LOST_THREADS,
	LOST_NODES,
	LOST_DEPTH,
	LOST_FINDINGS,
	LOST_SAMPLES,
	LOST_CLIENTS,
	LOST_LATE_DETAILS,
	LOST_MARKS,
	LOST_PROCESSES,
	LOST_UNAUDITED_CALLS,
	LOST_PERIODS,
	LOST_GRAPH_MEMBERS,
	LOST_GRAPH_EVENTS,
	LOST_FAULTS,
	LOST_STACKS, /* user space counts most of these, and all of the rest */
	LOST_OUTER_FRAMES,
	LOST_PRECISION,
	LOST_PROBES,
	LOST_SYSCALLS,
	LOST_CPU_EVENTS,
	LOST_SOUND_CARDS,
	LOSS_KINDS,
};

/* These have no banks, and only grow. */
struct counters {
	__u64 lost[LOSS_KINDS], marks, events_withheld;
	__u64 unpaired_syscalls; /* of which a traced thread showed only the entry or the exit */
	__u64 longest_stack_ns;	 /* but for this one, which user space takes and resets */
	__u32 thread_changes;	 /* starts and exits, in any traced process */
	__u32 new_processes;	 /* on the whole machine */
};

/* By CPU: changes whenever it goes offline or comes back. */
struct hotplug {
	__u32 steps[MAX_CPUS];
};

#define MAX_RANKED 1024

/* The largest durations so far, so that only a call that belongs among them is sent. */
struct ranking {
	__u64 floor;
	__u32 size, used, lowest;
	__u64 values[MAX_RANKED];
};

struct rankings {
	struct ranking late, gaps, slow, stretches;
};

#endif
