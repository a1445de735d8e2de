/* Where a stack is being read, and what that has cost. Only this folder looks inside. */
#ifndef BPF_STACKS_CURSOR_H
#define BPF_STACKS_CURSOR_H

#include "common.h"

#define MOST_RUNS 64
#define POINTERS 16
#define LANDINGS 8
#define NEAR_BRANCHES 32

/* The ways past large frames. Places are offsets from the stack pointer; 0 is none. */
struct hops {
	__u32 pointers[POINTERS]; /* the latest words that could be frame pointers */
	__u32 landings[LANDINGS]; /* slots that hold a return address, on the far side of a frame */
	__u32 next_pointer, next_landing, nearest;
	__u32 leave_at, frame_end; /* of the large frame that the scan is in */
};

/* Blocks to send, counted from that of the stack pointer. */
struct run {
	__u16 first, end;
};

/* A branch of the stack cache that was taken lately, and so needs no hash look-up. */
struct near_branch {
	__u64 value;
	__u32 step, next_step, tgid, epoch;
};

struct cursor {
	__u64 block_address, block_bytes, sp;
	__u64 work_ns; /* by the prices in reading.h, and not by the clock */
	__u64 began;   /* 0 while the work is small: it then has no limit and is not timed */
	__u32 step, result, resumed_step, resumed_offset;
	__u32 tgid, epoch, use;
	__u64 block[WINDOW_WORDS];
	struct near_branch branches[NEAR_BRANCHES];

	__u64 limit_ns, irq_before;
	__u32 switches_before;
	__u32 unlearnt; /* stacks in a row that the cache did not know */
	__u8 hurried, has_sent;

	/* The rest is for a new stack. */
	__u64 address, end, fingerprint;
	__u64 code_start, code_size, libraries_start, libraries_size;
	__u64 addresses; /* nonzero if the block has any */
	__u64 notable;	 /* a bit for each of its words that may help to hop */
	__u32 copy_id, dry_blocks, kept_blocks, run_count, next_run;
	__u8 may_hop, partial, was_cut;
	__u8 in_hole; /* the latest page was absent, so the next is tried with one read only */
	struct hops hops;
	struct run runs[MOST_RUNS];
};

#endif
