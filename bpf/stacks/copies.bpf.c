/*
 * A new stack is read twice. The first pass chooses the blocks that unwinding may need, and takes
 * a fingerprint of all that looks like an address. The second sends them, unless a copy with that
 * fingerprint is already on its way. Sending is the cheaper pass, so a thread in a hurry skips the
 * first if all of its stack fits the limit.
 */
#include "stacks/reading.h"

#include "ring.h"

#define PAGE_BYTES 4096
#define STACK_LIMIT ((32 << 20) - 2 * BLOCK_BYTES) /* as far as a run can count */
#define FOREIGN_STACK_LIMIT (128 << 10)		   /* a fiber's, whose top we do not know */
/* A stack that is no larger is read whole, since a stale word can mislead a hop. */
#define SMALL_STACK (16 << 10)
#define SMALL_UNHURRIED_STACK (512 << 10)
#define FAR_BYTES (128 << 10)
#define HOPELESS_DRY_BLOCKS 16
#define TINY_STACK (8 << 10) /* a fingerprint costs it little, and spares a burst many copies */
#define WORDS_AT_ONCE 16
#define BATCH 4 /* blocks */
#define SMALL_MIXER 0x5bd1e995

/* The upper half of a fingerprint, and its copy's id; in one word, so that no reader sees a mix. */
static __u64 recent_copies[4096];
static __u32 next_copy_id;
static __u64 zeros[BLOCK_WORDS];

/*
 * All ones if VALUE is in the range, which is given as its start and half its size; otherwise 0.
 * Without a branch, which the verifier would follow and the processor mispredict.
 */
static __always_inline __u64 mask_within(__u64 value, __u64 start, __u64 half_size)
{
	__s64 below = ((value - start) >> 1) - half_size;

	asm volatile("" : "+r"(below));
	return below >> 63;
}

static __always_inline const __u64 *words_from(const struct cursor *cursor, __u64 first)
{
	asm volatile("" : "+r"(first));
	return &cursor->block[first & (BLOCK_WORDS - WORDS_AT_ONCE)];
}

/* Adds what looks like an address of code, of a library's data or of a stack. */
GLOBAL int sum_addresses(struct cursor *cursor, __u32 first)
{
	__u64 sum = 0, code, code_half, libraries, libraries_half;
	const __u64 *words;

	if (!cursor)
		return 0;
	words = words_from(cursor, first);
	code = cursor->code_start;
	code_half = cursor->code_size / 2;
	libraries = cursor->libraries_start;
	libraries_half = cursor->libraries_size / 2;
#pragma unroll
	for (int i = 0; i < WORDS_AT_ONCE; i++) {
		__u64 word = CODE_ADDRESS(ONCE(words[i]));

		sum = sum * SMALL_MIXER + (word & (mask_within(word, code, code_half) |
						   mask_within(word, libraries, libraries_half)));
	}
	cursor->addresses |= sum;
	sum = (cursor->fingerprint ^ sum) * MIXER;
	cursor->fingerprint = sum ^ sum >> 29;
	return 0;
}

/* Marks the words that point up the stack, or may return into a large frame. */
GLOBAL int mark_notable(struct cursor *cursor, __u32 first)
{
	__u64 notable = 0, here, half_ahead;
	const __u64 *words;

	if (!cursor)
		return 0;
	words = words_from(cursor, first);
	here = cursor->block_address;
	half_ahead = (cursor->end - here) / 2;
#pragma unroll
	for (int i = WORDS_AT_ONCE - 1; i >= 0; i--) {
		__u64 word = ONCE(words[i]);

		notable = notable << 1 | -mask_within(word, here, half_ahead) |
			  AT(large_frame_filter.passes, word);
		asm volatile("" : "+r"(notable));
	}
	cursor->notable |= notable << (first & 63);
	return 0;
}

/* What lies below the stack pointer would make one stack look like many. */
static __always_inline void blank_dead_words(struct cursor *cursor)
{
	if (cursor->block_address < cursor->sp)
		bpf_probe_read_kernel(cursor->block, ONCE(cursor->sp) % BLOCK_BYTES, zeros);
}

static __always_inline __u64 first_block(const struct cursor *cursor)
{
	return cursor->sp & ~(BLOCK_BYTES - 1ULL);
}

/* Once the runs are used up, the last one grows over the gaps. */
GLOBAL int keep_block(struct cursor *cursor)
{
	struct run *run;
	__u32 number;

	if (!cursor)
		return 0;
	number = (cursor->block_address - first_block(cursor)) / BLOCK_BYTES;
	run = &AT(cursor->runs, cursor->run_count - 1);
	if (!cursor->run_count || (run->end != number && cursor->run_count < MOST_RUNS)) {
		run = &AT(cursor->runs, cursor->run_count++);
		run->first = run->end = number;
	}
	cursor->kept_blocks += number + 1 - run->end;
	run->end = number + 1;
	return 0;
}

/* A scan with far to go and no hop in sight is cut anyway, so early. */
static __always_inline bool must_stop(const struct cursor *cursor)
{
	bool hopeless = cursor->hurried && !cursor->hops.frame_end &&
			cursor->end - cursor->address > FAR_BYTES;

	return (hopeless && cursor->dry_blocks >= HOPELESS_DRY_BLOCKS) ||
	       is_over_limit(cursor, (__u64)cursor->kept_blocks * SEND_NS + RECORD_NS);
}

/* Nonzero when the first pass is over. */
GLOBAL int scan_block(struct thread *thread, struct cursor *cursor)
{
	if (!cursor || cursor->address >= cursor->end)
		return 1;
	if (cursor->kept_blocks && must_stop(cursor)) {
		cursor->partial = cursor->was_cut = true;
		return 1;
	}
	cursor->addresses = 0;
	if (read_block(thread, cursor, cursor->address)) {
		/* A big buffer on the stack is mostly pages that were never touched. */
		cursor->address = (cursor->address | (PAGE_BYTES - 1)) + 1;
		cursor->dry_blocks += PAGE_BYTES / BLOCK_BYTES;
		return 0;
	}
	cursor->address = cursor->block_address + BLOCK_BYTES;
	cursor->work_ns += SCAN_NS;
	blank_dead_words(cursor);
	cursor->fingerprint += cursor->block_address;
	for (__u32 i = 0; i < BLOCK_WORDS; i += WORDS_AT_ONCE)
		sum_addresses(cursor, i);
	cursor->dry_blocks = cursor->addresses ? 0 : cursor->dry_blocks + 1;
	if (cursor->dry_blocks <= DRY_BLOCKS)
		keep_block(cursor);
	/* Looking for hops doubles the work, which a deep stack of small frames cannot afford. */
	if (!cursor->partial && !cursor->hops.frame_end &&
	    cursor->address + SMALL_STACK > cursor->end)
		cursor->may_hop = false;
	if (!settings.whole_stacks && cursor->may_hop && cursor->addresses) {
		cursor->work_ns += SCAN_NS;
		for (__u32 i = 0; i < BLOCK_WORDS; i += WORDS_AT_ONCE)
			mark_notable(cursor, i);
	}
	return 0;
}

/* Each turn deals with one notable word, or else with the next block. */
static long scan_loop(__u32 index, struct walk *walk)
{
	if (!settings.whole_stacks && walk->cursor->notable) {
		plan_hop(walk->cursor);
		return 0;
	}
	if (!settings.whole_stacks && walk->cursor->may_hop)
		hop(walk->cursor);
	return is_nonzero(scan_block(walk->thread, walk->cursor));
}

static __always_inline struct stack_block_record *reserve_blocks(const struct cursor *cursor,
								 __u64 address, __u32 count)
{
	struct stack_block_record *record =
		bpf_ringbuf_reserve(&ring, sizeof(*record) + (__u64)count * BLOCK_BYTES, 0);

	if (!record)
		return NULL;
	record->header.type = RECORD_TYPE(stack_block);
	record->header.stop = 0;
	record->copy_id = cursor->copy_id;
	record->count = count;
	record->address = address;
	return record;
}

/* Straight from the stack, which is twice as fast. False if a page is absent or the ring full. */
static __always_inline bool send_batch(struct cursor *cursor, __u64 address)
{
	struct stack_block_record *record = reserve_blocks(cursor, address, BATCH);

	if (!record)
		return false;
	if (bpf_probe_read_user(record->words, BATCH * BLOCK_BYTES, (void *)address)) {
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
		cursor->work_ns += ABSENT_PAGE_NS;
		return false;
	}
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	cursor->work_ns += (__u64)BATCH * SEND_NS;
	return true;
}

/* Nonzero when all are sent, or the ring is full. */
GLOBAL int send_blocks(struct thread *thread, struct cursor *cursor)
{
	struct stack_block_record *record;
	struct run *run;
	__u64 address;

	if (!cursor || cursor->next_run == cursor->run_count)
		return 1;
	run = &AT(cursor->runs, cursor->next_run);
	address = first_block(cursor) + (__u64)run->first * BLOCK_BYTES;
	if (!settings.uretprobe && !cursor->in_hole && run->end - run->first >= BATCH &&
	    send_batch(cursor, address)) {
		run->first += BATCH;
	} else if (read_block(thread, cursor, address)) {
		cursor->in_hole = true;
		run->first += (PAGE_BYTES - address % PAGE_BYTES) / BLOCK_BYTES;
	} else {
		cursor->in_hole = false;
		run->first++;
		record = reserve_blocks(cursor, address, 1);
		if (!record)
			return 1;
		bpf_probe_read_kernel(record->words, BLOCK_BYTES, cursor->block);
		bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	}
	cursor->next_run += run->first >= run->end;
	return 0;
}

static long send_loop(__u32 index, struct walk *walk)
{
	return is_nonzero(send_blocks(walk->thread, walk->cursor));
}

/* Returns the copy's id, or 0. */
GLOBAL __u32 end_copy(struct cursor *cursor)
{
	struct pt_regs *regs = user_registers();
	struct stack_end_record *record;

	if (!cursor || cursor->next_run != cursor->run_count)
		return 0;
	record = RESERVE(stack_end);
	if (!record)
		return 0;
	record->copy_id = cursor->copy_id;
	record->tgid = cursor->tgid;
	record->epoch = cursor->epoch;
	record->resumed_step = cursor->resumed_step;
	record->partial = cursor->partial;
	record->of_bystander = cursor->use == STACK_OF_BYSTANDER;
	record->sp = cursor->sp;
	record->ip = REGISTER_IP(regs);
	bpf_probe_read_kernel(record->registers, USER_REGISTER_BYTES, regs);
	/* A sample seldom comes again, so the next tick will do unless there is more to learn. */
	if (cursor->use == STACK_OF_SAMPLE && !cursor->was_cut)
		submit(&record->header, WHEN_CONVENIENT);
	else
		submit(&record->header, cursor->hurried ? WHEN_HARMLESS : AT_ONCE);
	return cursor->copy_id;
}

GLOBAL int begin_scan(struct cursor *cursor)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 top;

	if (!cursor)
		return 0;
	top = rough_stack_top(task, cursor->sp);
	cursor->end = top ? top : cursor->sp + FOREIGN_STACK_LIMIT;
	if (cursor->end - cursor->sp > STACK_LIMIT)
		cursor->end = cursor->sp + STACK_LIMIT;
	cursor->address = cursor->sp;
	if (cursor->resumed_offset > SAVED_REGISTER_BYTES)
		cursor->address += cursor->resumed_offset - SAVED_REGISTER_BYTES;
	cursor->code_start = task->mm->start_code;
	cursor->code_size = task->mm->end_code - cursor->code_start;
	cursor->libraries_start = task->mm->mmap_base / 2;
	cursor->libraries_size = (1ULL << USER_ADDRESS_BITS) - cursor->libraries_start;
	cursor->fingerprint = (REGISTER_IP(user_registers()) ^ cursor->sp << 20) * MIXER +
			      ((__u64)cursor->epoch << 32 | cursor->tgid);
	cursor->fingerprint = cursor->fingerprint * MIXER + cursor->resumed_step;
	cursor->dry_blocks = cursor->kept_blocks = cursor->run_count = cursor->next_run = 0;
	cursor->partial = cursor->resumed_step != 0;
	cursor->was_cut = cursor->in_hole = false;
	cursor->notable = 0;
	cursor->may_hop = cursor->end - cursor->address >
			  (cursor->hurried ? SMALL_STACK : SMALL_UNHURRIED_STACK);
	if (!settings.whole_stacks && cursor->may_hop)
		plan_first_hop(cursor);
	return 0;
}

/* Keeps every block unseen, if that is within the limit and the ring has plenty of room. */
GLOBAL int keep_all_blocks(struct cursor *cursor)
{
	__u64 first, end;

	if (!cursor || !cursor->hurried || cursor->address >= cursor->end ||
	    (cursor->end - cursor->address <= TINY_STACK && cursor->use != STACK_OF_SAMPLE))
		return false;
	first = (cursor->address - first_block(cursor)) / BLOCK_BYTES;
	end = (cursor->end - first_block(cursor) + BLOCK_BYTES - 1) / BLOCK_BYTES;
	if (cursor->work_ns + (end - first) * SEND_NS + RECORD_NS > cursor->limit_ns ||
	    bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > RING_BYTES / 3)
		return false;
	cursor->runs[0] = (struct run){ first, end };
	cursor->run_count = 1;
	return true;
}

GLOBAL __u32 take_new_stack(struct thread *thread, struct cursor *cursor)
{
	struct walk walk = { thread, cursor };
	__u64 known;

	/* The last quarter of the ring is kept for what cannot be sent again. */
	if (!thread || !cursor || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > RING_BYTES * 3 / 4)
		return 0;
	begin_scan(cursor);
	if (!settings.whole_stacks && keep_all_blocks(cursor)) {
		cursor->fingerprint = 0;
	} else {
		bpf_loop(STACK_LIMIT / 8, scan_loop, &walk, 0);
		known = AT(recent_copies, cursor->fingerprint);
		if (known >> 32 == cursor->fingerprint >> 32 &&
		    ((next_copy_id - (__u32)known) & ~STACK_COPY) < COPY_ID_WINDOW / 2)
			return known;
	}
	cursor->has_sent = true;
	cursor->work_ns += RECORD_NS;
	cursor->copy_id = ADD(next_copy_id, 1) | STACK_COPY;
	bpf_loop(STACK_LIMIT / BLOCK_BYTES + 2, send_loop, &walk, 0);
	if (!end_copy(cursor))
		return 0;
	AT(recent_copies, cursor->fingerprint) = cursor->fingerprint >> 32 << 32 | cursor->copy_id;
	return cursor->copy_id;
}
