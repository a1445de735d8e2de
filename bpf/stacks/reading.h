/* What this folder's files share. */
#ifndef BPF_STACKS_READING_H
#define BPF_STACKS_READING_H

#include "stacks/stacks.h"

#define USER_ADDRESS_BITS 48
/* A frame's saved registers lie no further than this below its return address. */
#define SAVED_REGISTER_BYTES 128
/* So many blocks in a row with no address in them are the inside of a buffer. */
#define DRY_BLOCKS 4

/*
 * The prices of the work, in nanoseconds on caches that are partly cold. The limits go by these, so
 * that the same stack is whole on a busy host as on a quiet one.
 */
#define READ_NS 150
#define READ_BLOCK_NS 50
#define ABSENT_PAGE_NS 1500
#define STEPS_NS 100 /* one turn of the walk */
#define SCAN_NS 200  /* one look at each word of a block */
#define SEND_NS 130  /* a block */
#define RECORD_NS 1500

/* A stack that was begun may have so much, whatever its call has left or the clock says. */
#define ASSURED_WORK_NS 21000
/* Beyond that, the clock stops it at so many times its limit. */
#define BACKSTOP 4

extern struct large_frame_filter large_frame_filter;

/* Reads the word at ADDRESS, and more, into the cursor. Nonzero if a page is absent. */
int read_words(struct thread *thread, struct cursor *cursor, __u64 address, __u64 more_words);

static __always_inline int read_block(struct thread *thread, struct cursor *cursor, __u64 address)
{
	return read_words(thread, cursor, address & ~(BLOCK_BYTES - 1ULL), BLOCK_WORDS - 1);
}

/* Returns the id of a copy, or 0. */
__u32 take_new_stack(struct thread *thread, struct cursor *cursor);

/* For the frame that is running, which no return address announces. */
int plan_first_hop(struct cursor *cursor);
/* For the first of the notable words, which it takes off that list. */
int plan_hop(struct cursor *cursor);
/* Moves the cursor on, if it is in a large frame and knows where that ends. */
int hop(struct cursor *cursor);

/* Hides from clang that a result is 0 or 1: the verifier wants to see that a loop's callback is. */
static __always_inline bool is_nonzero(long result)
{
	asm volatile("" : "+r"(result));
	return (int)result != 0;
}

struct walk {
	struct thread *thread;
	struct cursor *cursor;
};

/* True unless there is room for MORE_NS of work. */
static __always_inline bool is_over_limit(const struct cursor *cursor, __u64 more_ns)
{
	__u64 work = cursor->work_ns + more_ns;

	return work > cursor->limit_ns ||
	       (work > ASSURED_WORK_NS &&
		bpf_ktime_get_ns() - cursor->began > BACKSTOP * cursor->limit_ns);
}

#endif
