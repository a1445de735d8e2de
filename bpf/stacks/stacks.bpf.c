/*
 * Stacks without frame pointers. A new stack is copied to user space, which unwinds it and hands
 * back the steps that recognise it. Either way it is the target that waits, so both have a limit.
 */
#include "stacks/reading.h"

#include "ring.h"

#define MOST_STEPS 800
#define STEPS_AT_ONCE 12
#define STAND_INS 8
/* Waking user space costs the thread less than so many more fingerprints would. */
#define BURST 32

/* Leaves room under 50 µs for cold caches and the rest of the event. */
#define EVENT_LIMIT_NS 32000
#define UNHURRIED_LIMIT_NS 1000000
#define NO_LIMIT (1ULL << 60)
#define SHORTEST_COPY_NS 12000
/* Knowing a small stack again is part of counting its event, and is never refused. */
#define SMALL_WORK_NS 4000
#define WARM_SPEEDUP 4 /* how much less than its price it takes at best */

MAP(steps, ARRAY, __u32, struct step, MAX_STEPS, 0);
MAP(branches, HASH, struct branch_key, __u32, 65536, BPF_F_NO_PREALLOC);
MAP(stand_ins, ARRAY, __u32, struct thread, STAND_INS, 0);

struct epochs epochs = { 0 };

static __always_inline bool is_at_hand(const struct cursor *cursor, __u64 address)
{
	return address - cursor->block_address < cursor->block_bytes;
}

static __always_inline __u64 *word_at(struct cursor *cursor, __u64 address)
{
	return &AT(cursor->block, (address - cursor->block_address) / 8);
}

/* A uretprobe has replaced the return addresses of the open frames: put them back in the copy. */
static __always_inline void restore_return_address(struct thread *thread, struct cursor *cursor,
						   int index)
{
	struct frame *frame = &AT(thread->frames, index);

	if (frame->kind == FRAME_FUNCTION && is_at_hand(cursor, frame->sp))
		*word_at(cursor, frame->sp) = frame->return_address;
}

GLOBAL int read_words(struct thread *thread, struct cursor *cursor, __u64 address, __u64 more_words)
{
	__u64 bytes;

	if (!thread || !cursor)
		return -1;
	asm volatile("" : "+r"(more_words));
	bytes = (more_words % WINDOW_WORDS + 1) * 8;
	cursor->block_bytes = 0;
	cursor->work_ns += READ_NS + bytes * READ_BLOCK_NS / BLOCK_BYTES;
	if (bpf_probe_read_user(cursor->block, bytes, (void *)address)) {
		cursor->work_ns += ABSENT_PAGE_NS;
		return -1;
	}
	cursor->block_address = address;
	cursor->block_bytes = bytes;
	/* The outermost of frames that share a slot holds the real address, so it goes last. */
	for (int i = MAX_FRAMES - 1; HAS_RETURN_SLOT && settings.uretprobe && i >= 0; i--)
		restore_return_address(thread, cursor, i);
	return 0;
}

/*
 * A call's stacks share under a tenth of its deadline, and the last of that is kept for its waits,
 * which explain most. A call that is late anyway gets the same share of its length, and its
 * samples, which their rate bounds, need none.
 */
static __always_inline __u64 left_in_call(struct thread *thread, const struct cursor *cursor)
{
	__u64 length = cursor->began - thread->call_start, share;

	if (thread->stacks_call != thread->call_start) {
		thread->stacks_call = thread->call_start;
		thread->stacks_ns = 0;
	}
	if ((__s64)length < (__s64)thread->pace.deadline)
		length = thread->pace.deadline;
	else if (cursor->use == STACK_OF_SAMPLE)
		return NO_LIMIT;
	share = length /
		(cursor->use == STACK_OF_SLEEPER || cursor->use == STACK_OF_WAKER ? 12 : 14);
	return share > thread->stacks_ns ? share - thread->stacks_ns : 0;
}

static __always_inline void begin_slow_work(struct thread *thread, struct cursor *cursor)
{
	struct task_struct *task = bpf_get_current_task_btf();

	cursor->began = bpf_ktime_get_ns() - cursor->work_ns / WARM_SPEEDUP;
	cursor->switches_before = task->nivcsw;
	cursor->irq_before = thread->usage.irq;
	cursor->has_sent = false;
	/* A real-time thread has a deadline, whether or not we know it yet. */
	cursor->hurried =
		!settings.whole_stacks && (thread->pace.deadline || task->prio < MAX_RT_PRIO ||
					   cursor->use != STACK_OF_EVENT);
	if (!cursor->hurried) {
		cursor->limit_ns = settings.whole_stacks ? NO_LIMIT : UNHURRIED_LIMIT_NS;
		return;
	}
	cursor->limit_ns = EVENT_LIMIT_NS;
	if (thread->depth && thread->pace.deadline) {
		__u64 left = left_in_call(thread, cursor);

		if (left < SHORTEST_COPY_NS && thread->stacks_ns)
			cursor->limit_ns = 0;
		else if (left < EVENT_LIMIT_NS)
			cursor->limit_ns = left > ASSURED_WORK_NS ? left : ASSURED_WORK_NS;
	}
}

/* For a stack that proves new or large. The first call sets its limit and starts the clock. */
GLOBAL int has_done_enough(struct thread *thread, struct cursor *cursor)
{
	if (!thread || !cursor)
		return true;
	if (!cursor->began)
		begin_slow_work(thread, cursor);
	return is_over_limit(cursor, 0);
}

GLOBAL int end_slow_work(struct thread *thread, struct cursor *cursor)
{
	__u64 ns, interrupted;

	if (!thread || !cursor)
		return 0;
	ns = bpf_ktime_get_ns() - cursor->began;
	interrupted = thread->usage.irq - cursor->irq_before;
	ns -= interrupted < ns ? interrupted : 0;
	if (cursor->switches_before != (__u32)bpf_get_current_task_btf()->nivcsw &&
	    ns > cursor->work_ns)
		ns = cursor->work_ns;
	if (cursor->has_sent || cursor->work_ns > SMALL_WORK_NS)
		ADD(thread->stacks_ns, cursor->work_ns);
	charge_tracer(thread, ns);
	if (ns > counters.longest_stack_ns)
		counters.longest_stack_ns = ns;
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

/* Goes to the step that KEY leads to. False if there is none. */
static __always_inline bool take_branch(struct cursor *cursor, const struct branch_key *key)
{
	struct near_branch *near = &AT(cursor->branches, (key->value + key->step) * MIXER >> 59);
	__u32 *step;

	if (near->value != key->value || near->step != key->step || near->epoch != cursor->epoch ||
	    near->tgid != cursor->tgid) {
		step = bpf_map_lookup_elem(&branches, key);
		if (!step)
			return false;
		*near = (struct near_branch){ key->value, key->step, *step, cursor->tgid,
					      cursor->epoch };
	}
	cursor->step = near->next_step;
	return true;
}

/* Nonzero when the walk is over. */
GLOBAL int take_step(struct thread *thread, struct cursor *cursor)
{
	struct branch_key branch = { 0 };
	struct step *step;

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
	cursor->work_ns += STEPS_NS;
	if (cursor->work_ns > SMALL_WORK_NS && is_nonzero(has_done_enough(thread, cursor)))
		return 1;
	if (step->flags & STEP_RESUMES) {
		cursor->resumed_step = branch.step;
		cursor->resumed_offset = step->offset;
	}
	if (step->flags & STEP_IN_REGISTER) {
		bpf_probe_read_kernel(&branch.value, 8,
				      (char *)user_registers() + (step->offset & 0xfff));
	} else {
		__u64 address = (cursor->sp + step->offset) & ~7ULL;

		/* The reach is that of the first stack to come this way, so it may fail. */
		if (!is_at_hand(cursor, address) &&
		    read_words(thread, cursor, address, step->reach) &&
		    read_words(thread, cursor, address, 0))
			return 1;
		branch.value = *word_at(cursor, address);
	}
	if (step->flags & STEP_RELATIVE)
		branch.value -= cursor->sp;
	return !follow(cursor, step, branch.value) && !take_branch(cursor, &branch);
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
		if (!is_at_hand(cursor, address))
			break;
		value = *word_at(cursor, address) - cursor->sp * (step->flags / STEP_RELATIVE);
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

/* User space counts the unknown stacks of findings and of --sample. */
static __always_inline bool is_tallied(enum stack_use use)
{
	return use == STACK_OF_EVENT || (use == STACK_OF_SAMPLE && settings.full_samples);
}

GLOBAL __u32 take_stack(struct thread *thread, enum stack_use use)
{
	struct pt_regs *regs = user_registers();
	struct walk walk = { thread };
	struct branch_key first;
	struct cursor *cursor;

	if (!thread)
		return 0;
	walk.cursor = cursor = &AT(thread->cursors, use);
	cursor->use = use;
	cursor->sp = REGISTER_SP(regs);
	cursor->block_bytes = cursor->work_ns = cursor->began = 0;
	cursor->result = cursor->resumed_step = cursor->resumed_offset = 0;
	cursor->tgid = current_tgid();
	cursor->epoch = AT(epochs.by_tgid, cursor->tgid) | FIRST_STEP;
	first = (struct branch_key){ REGISTER_IP(regs), cursor->epoch, cursor->tgid };
	if (take_branch(cursor, &first))
		bpf_loop(MOST_STEPS, step_loop, &walk, 0);
	cursor->unlearnt = cursor->result ? 0 : cursor->unlearnt + 1;
	if (cursor->unlearnt % BURST == BURST - 1 && reader_is_wanted && use == STACK_OF_EVENT)
		wake_reader();
	if (!cursor->result && !has_done_enough(thread, cursor) && cursor->limit_ns)
		cursor->result = take_new_stack(thread, cursor);
	if (cursor->began)
		end_slow_work(thread, cursor);
	else
		charge_tracer(thread, cursor->work_ns / WARM_SPEEDUP);
	if (!cursor->result && cursor->use != STACK_OF_BYSTANDER && !is_tallied(cursor->use))
		count_loss(LOST_STACKS);
	return cursor->result;
}

/* Such a thread has no entry: it borrows one, if that is free. */
GLOBAL __u32 take_stack_aside(void)
{
	__u32 index = bpf_get_smp_processor_id() % STAND_INS, stack;
	struct thread *spare = bpf_map_lookup_elem(&stand_ins, &index);

	if (!spare || __sync_val_compare_and_swap(&spare->serial, 0, 1))
		return 0;
	stack = take_stack(spare, STACK_OF_BYSTANDER);
	ADD(spare->serial, -1);
	return stack;
}
