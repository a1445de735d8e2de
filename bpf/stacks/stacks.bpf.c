/*
 * Stacks without frame pointers. A new stack is copied to user space, which unwinds it and hands
 * back the steps that recognise it. Until they arrive, a fingerprint of all that looks like a code
 * address saves copying it again.
 */
#include "stacks/stacks.h"

#include "ring.h"

#define MOST_STEPS 800
#define STEPS_AT_ONCE 12
#define PAGE_BYTES 4096
#define FOREIGN_STACK_LIMIT (128 << 10) /* a fiber's, whose top we do not know */
#define USER_ADDRESS_BITS 48

/* In blocks, which cost about 0.15 µs each: a burst, then about 2% of the thread's time. */
#define BUDGET_BURST (1 << 18)
#define NS_PER_BUDGET_BLOCK 8192

#define STAND_INS 8

MAP(steps, ARRAY, __u32, struct step, MAX_STEPS, 0);
MAP(branches, HASH, struct branch_key, __u32, 65536, BPF_F_NO_PREALLOC);
MAP(copy_ids, LRU_HASH, __u64, __u32, 4096, 0); /* by fingerprint */
MAP(stand_ins, ARRAY, __u32, struct thread, STAND_INS, 0);

struct epochs epochs = { 0 };
static __u32 next_copy_id;

struct walk {
	struct thread *thread;
	struct cursor *cursor;
};

/* Hides from clang that a result is 0 or 1: the verifier wants to see that a loop's callback is. */
static __always_inline bool is_nonzero(long result)
{
	asm volatile("" : "+r"(result));
	return (int)result != 0;
}

/* A uretprobe has replaced the return addresses of the open frames: put them back in the copy. */
static __always_inline void restore_return_address(struct thread *thread, struct cursor *cursor,
						   int index)
{
	struct frame *frame = &AT(thread->frames, index);

	if (frame->kind == FRAME_FUNCTION && frame->sp - cursor->block_address < BLOCK_BYTES)
		AT(cursor->block, frame->sp / 8) = frame->return_address;
}

/* Nonzero if the page is absent. */
GLOBAL int read_block(struct thread *thread, struct cursor *cursor, __u64 address)
{
	if (!thread || !cursor)
		return -1;
	address &= ~(BLOCK_BYTES - 1ULL);
	if (cursor->block_address == address)
		return 0;
	cursor->block_address = NONE;
	if (bpf_probe_read_user(cursor->block, BLOCK_BYTES, (void *)address))
		return -1;
	cursor->block_address = address;
	/* The outermost of frames that share a slot holds the real address, so it goes last. */
	for (int i = MAX_FRAMES - 1; HAS_RETURN_SLOT && settings.uretprobe && i >= 0; i--)
		restore_return_address(thread, cursor, i);
	return 0;
}

/* False if VALUE is neither the expected one nor that of the first branch. */
static __always_inline bool follow(struct cursor *cursor, const struct step *step, __u64 value)
{
	if (value == step->expected)
		cursor->step++;
	else if (step->other_step && value == step->other)
		cursor->step = step->other_step;
	else
		return false;
	return true;
}

/* Nonzero when the walk is over. */
GLOBAL int take_step(struct thread *thread, struct cursor *cursor)
{
	struct branch_key branch = { 0 };
	struct step *step;
	__u32 *other;

	if (!cursor)
		return 1;
	branch.step = cursor->step;
	step = bpf_map_lookup_elem(&steps, &branch.step);
	if (!step)
		return 1;
	if (step->flags & STEP_LAST) {
		cursor->result = step->expected;
		return 1;
	}
	if (step->flags & STEP_IN_REGISTER) {
		bpf_probe_read_kernel(&branch.value, 8,
				      (char *)user_registers() + (step->offset & 0xfff));
	} else {
		__u64 address = cursor->sp + step->offset;

		if (address - cursor->block_address >= BLOCK_BYTES &&
		    read_block(thread, cursor, address))
			return 1;
		branch.value = AT(cursor->block, address / 8);
	}
	if (step->flags & STEP_RELATIVE)
		branch.value -= cursor->sp;
	if (follow(cursor, step, branch.value))
		return 0;
	other = bpf_map_lookup_elem(&branches, &branch);
	if (other)
		cursor->step = *other;
	return !other;
}

/* Most steps find what they expect in the block at hand: those need no call each. */
GLOBAL int take_plain_steps(struct cursor *cursor)
{
	for (int i = 0; cursor && i < STEPS_AT_ONCE; i++) {
		__u32 index = cursor->step;
		struct step *step = bpf_map_lookup_elem(&steps, &index);
		__u64 address, value;

		if (!step || step->flags & ~STEP_RELATIVE)
			break;
		address = cursor->sp + step->offset;
		if (address - cursor->block_address >= BLOCK_BYTES)
			break;
		value = AT(cursor->block, address / 8) - cursor->sp * (step->flags / STEP_RELATIVE);
		if (!follow(cursor, step, value))
			break;
	}
	return 0;
}

static long step_loop(__u32 index, struct walk *walk)
{
	if (is_nonzero(take_step(walk->thread, walk->cursor)))
		return 1;
	take_plain_steps(walk->cursor);
	return 0;
}

GLOBAL int mix_word(struct cursor *cursor, __u32 index)
{
	__u64 word, address;

	if (!cursor)
		return 0;
	word = AT(cursor->block, index);
	address = cursor->block_address + 8ULL * index;
	if (address >= cursor->sp && address < cursor->end &&
	    (word - cursor->code_start < cursor->code_size ||
	     (word >= cursor->libraries_start && !(word >> USER_ADDRESS_BITS)))) {
		word = (cursor->fingerprint ^ word ^ address << 32) * 0x9e3779b97f4a7c15;
		cursor->fingerprint = word ^ word >> 29;
	}
	return 0;
}

static __always_inline bool send_block(struct cursor *cursor)
{
	struct stack_block_record *record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);

	if (!record)
		return false;
	record->header.type = RECORD_TYPE(stack_block);
	record->header.stop = 0;
	record->copy_id = cursor->copy_id;
	record->address = cursor->block_address;
	bpf_probe_read_kernel(record->words, BLOCK_BYTES, cursor->block);
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return true;
}

/* With a copy id it copies the next block, without one it adds it to the fingerprint. */
GLOBAL int scan_block(struct thread *thread, struct cursor *cursor)
{
	if (!cursor || cursor->address >= cursor->end)
		return 1;
	cursor->blocks++;
	if (read_block(thread, cursor, cursor->address)) {
		/* A big buffer on the stack is mostly pages that were never touched. */
		cursor->address = (cursor->address | (PAGE_BYTES - 1)) + 1;
		return 0;
	}
	if (cursor->copy_id && !send_block(cursor))
		return 1;
	for (__u32 i = 0; !cursor->copy_id && i < BLOCK_WORDS; i++)
		mix_word(cursor, i);
	cursor->address = cursor->block_address + BLOCK_BYTES;
	return 0;
}

static long scan_loop(__u32 index, struct walk *walk)
{
	return is_nonzero(scan_block(walk->thread, walk->cursor));
}

static __always_inline void scan(struct thread *thread, struct cursor *cursor, __u32 copy_id)
{
	struct walk walk = { thread, cursor };

	cursor->copy_id = copy_id;
	cursor->address = cursor->sp;
	cursor->blocks = 0;
	bpf_loop(STACK_LIMIT / BLOCK_BYTES + 1, scan_loop, &walk, 0);
	thread->copy_budget -=
		cursor->blocks < thread->copy_budget ? cursor->blocks : thread->copy_budget;
	thread->call_copy_budget -= cursor->blocks < thread->call_copy_budget
					    ? cursor->blocks
					    : thread->call_copy_budget;
}

static __always_inline bool has_budget(struct thread *thread)
{
	__u64 now = bpf_ktime_get_ns();
	__u64 budget =
		thread->copy_budget + (now - thread->budget_refilled_at) / NS_PER_BUDGET_BLOCK;

	if (budget != thread->copy_budget)
		thread->budget_refilled_at = now;
	thread->copy_budget = budget < BUDGET_BURST ? budget : BUDGET_BURST;
	/* The last quarter of the ring is kept for what cannot be sent again. */
	return thread->copy_budget >= STACK_LIMIT / BLOCK_BYTES &&
	       (thread->call_copy_budget || !thread->depth) &&
	       bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < RING_BYTES * 3 / 4;
}

static __always_inline __u32 copy_stack(struct thread *thread, struct cursor *cursor, __u32 epoch)
{
	__u32 copy_id = ADD(next_copy_id, 1) | STACK_COPY;
	struct pt_regs *regs = user_registers();
	struct stack_end_record *record;

	scan(thread, cursor, copy_id);
	record = cursor->address < cursor->end ? NULL : RESERVE(stack_end);
	if (!record)
		return 0;
	record->copy_id = copy_id;
	record->tgid = current_tgid();
	record->epoch = epoch;
	record->sp = cursor->sp;
	record->ip = REGISTER_IP(regs);
	bpf_probe_read_kernel(record->registers, USER_REGISTER_BYTES, regs);
	submit(&record->header, AT_ONCE);
	return copy_id;
}

GLOBAL __u32 take_new_stack(struct thread *thread, struct cursor *cursor, __u32 epoch)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 *known, copy_id;
	__u64 fingerprint, top;

	if (!thread || !cursor || !has_budget(thread))
		return 0;
	top = rough_stack_top(task, cursor->sp);
	cursor->end = top ? top : cursor->sp + FOREIGN_STACK_LIMIT;
	if (cursor->end - cursor->sp > STACK_LIMIT)
		cursor->end = cursor->sp + STACK_LIMIT;
	cursor->code_start = task->mm->start_code;
	cursor->code_size = task->mm->end_code - cursor->code_start;
	cursor->libraries_start = task->mm->mmap_base / 2;
	cursor->fingerprint =
		(REGISTER_IP(user_registers()) ^ cursor->sp << 20) * 0x9e3779b97f4a7c15 +
		((__u64)epoch << 32 | task->tgid);
	scan(thread, cursor, 0);
	fingerprint = cursor->fingerprint;
	known = bpf_map_lookup_elem(&copy_ids, &fingerprint);
	if (known && ((next_copy_id - *known) & ~STACK_COPY) < COPY_ID_WINDOW / 2)
		return *known;
	copy_id = copy_stack(thread, cursor, epoch);
	if (copy_id)
		bpf_map_update_elem(&copy_ids, &fingerprint, &copy_id, BPF_ANY);
	return copy_id;
}

GLOBAL __u32 take_stack(struct thread *thread, int cursor_index)
{
	struct pt_regs *regs = user_registers();
	struct branch_key first = { .value = REGISTER_IP(regs) };
	struct walk walk = { thread };
	struct cursor *cursor;
	__u32 *step;

	if (!thread)
		return 0;
	walk.cursor = cursor = &AT(thread->cursors, cursor_index);
	first.tgid = current_tgid();
	first.step = AT(epochs.by_tgid, first.tgid) | FIRST_STEP;
	cursor->sp = REGISTER_SP(regs);
	cursor->block_address = NONE;
	cursor->result = 0;
	step = bpf_map_lookup_elem(&branches, &first);
	if (step) {
		cursor->step = *step;
		bpf_loop(MOST_STEPS, step_loop, &walk, 0);
	}
	return cursor->result ? cursor->result : take_new_stack(thread, cursor, first.step);
}

/* Such a thread has no entry: it borrows one, if that is free. */
GLOBAL __u32 take_stack_aside(void)
{
	__u32 index = bpf_get_smp_processor_id() % STAND_INS, stack;
	struct thread *spare = bpf_map_lookup_elem(&stand_ins, &index);

	if (!spare || __sync_val_compare_and_swap(&spare->serial, 0, 1))
		return 0;
	stack = take_stack(spare, 0);
	ADD(spare->serial, -1);
	return stack;
}
