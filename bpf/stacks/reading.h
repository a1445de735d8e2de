/* What this folder's files share. */
#ifndef BPF_STACKS_READING_H
#define BPF_STACKS_READING_H

#include "stacks/stacks.h"

#define USER_ADDRESS_BITS 48
/* A frame's saved registers lie no further than this below its return address. */
#define SAVED_REGISTER_BYTES 128
/* So many blocks in a row with no address in them are the inside of a buffer. */
#define DRY_BLOCKS 4
/* A read takes under half of this. More is time that the hypervisor or an emulator took. */
#define SLOWEST_READ_NS 1500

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

/* What counts against the limits, of NS that have passed: a pause not of our making cuts nothing.
 */
static __always_inline __u64 spent(const struct cursor *cursor, __u64 ns)
{
	__u64 most = (cursor->reads + 2ULL) * SLOWEST_READ_NS;

	return ns < most ? ns : most;
}

/* True unless there is time for MORE_NS. Most stacks are done before the clock need be read. */
static __always_inline bool is_out_of_time(const struct cursor *cursor, __u64 more_ns)
{
	return spent(cursor, ~0ULL) + more_ns > cursor->limit_ns &&
	       bpf_ktime_get_ns() - cursor->began + more_ns > cursor->limit_ns;
}

#endif
