/* The decision tree by which BPF recognises the stacks that user space has unwound. */
#ifndef BPF_ABI_STACK_CACHE_H
#define BPF_ABI_STACK_CACHE_H

#include "abi/processes.h"

#define MAX_STEPS 131072
#define BLOCK_BYTES 512
#define BLOCK_WORDS (BLOCK_BYTES / 8)
#define WINDOW_WORDS 256 /* the most that is read at once to recognise a stack */

/* A stack is 0 if unknown, the id that user space gave it, or this and the id of a copy. */
#define STACK_COPY 0x80000000U
#define STACK_SPARED (STACK_COPY - 1) /* the id of no stack: it was left out on purpose */
#define COPY_ID_WINDOW 65536 /* BPF uses no copy id that is more than half of this behind */

enum step_flag {
	STEP_IN_REGISTER = 1,
	STEP_RELATIVE = 2,
	STEP_LAST = 4,
	STEP_RESUMES = 8 /* a copy was cut here: that of a new stack need not start earlier */
};

/* Read a word; on the expected value go to the next step, on any other look for a branch. */
struct step {
	__u64 expected; /* STEP_LAST: the stack's id */
	__u64 other;	/* the value of its first branch, which so needs no look-up */
	__u32 offset;
	__u32 flags : 4;
	__u32 reach : 8;       /* how many words to read beyond this one, for the steps to come */
	__u32 other_step : 20; /* 0 for no branch: nothing leads to the first step */
};

#define FIRST_STEP 0x80000000U

/* A first step has FIRST_STEP and the epoch as its step, the tgid, and the instruction. */
struct branch_key {
	__u64 value;
	__u32 step, tgid;
};

/* A process's epoch changes when it maps code, which starts a new tree. */
struct epochs {
	__u32 by_tgid[PROCESS_FILTER_SIZE];
};

#define MAX_LARGE_FRAME_KEYS 32768
#define LEAF_GRAIN 16
#define BY_FRAME_POINTER NONE

/* Its value is the frame's size, or BY_FRAME_POINTER. */
struct large_frame_key {
	__u64 address; /* a return address; for a leaf, any instruction's divided by LEAF_GRAIN */
	__u32 tgid, is_leaf;
};

/* Set for the remainder of each return address that is a key, so that other words need no look-up.
 */
struct large_frame_filter {
	__u8 passes[4096];
};

#endif
