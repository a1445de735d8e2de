/*
 * Stacks without frame pointers. A new stack is copied to user space, which unwinds it and hands
 * back the steps that recognise it. Either way it is the target that waits, so both have a limit.
 */
#include "stacks/reading.h"

#define MOST_STEPS 800
#define STEPS_AT_ONCE 12
#define ABSENT_PAGE_READS 4 /* what the fault costs */
#define STAND_INS 8

/* Leaves room under 50 µs for cold caches and the rest of the event. */
#define EVENT_LIMIT_NS 39000
#define UNHURRIED_LIMIT_NS 1000000
#define NO_LIMIT (1ULL << 62)
#define SHORTEST_COPY_NS 12000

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
	cursor->reads += (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
	if (bpf_probe_read_user(cursor->block, bytes, (void *)address)) {
		cursor->reads += ABSENT_PAGE_READS;
		return -1;
	}
	cursor->block_address = address;
	cursor->block_bytes = bytes;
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
	if (is_out_of_time(cursor, 0))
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

/*
 * A call's stacks share under a tenth of its deadline, and the last of that is kept for its waits,
 * which explain most. A call that is late anyway gets the same share of its length.
 */
static __always_inline __u64 left_in_call(struct thread *thread, const struct cursor *cursor)
{
	__u64 length = cursor->began - thread->call_start, share;

	if (thread->stacks_call != thread->call_start) {
		thread->stacks_call = thread->call_start;
		thread->stacks_ns = 0;
	}
	if (length < thread->pace.deadline)
		length = thread->pace.deadline;
	share = length /
		(cursor->use == STACK_OF_SLEEPER || cursor->use == STACK_OF_WAKER ? 12 : 14);
	return share > thread->stacks_ns ? share - thread->stacks_ns : 0;
}

/* Sets the cursor's limit. False if there is no time at all. */
GLOBAL int begin_stack(struct thread *thread, struct cursor *cursor, enum stack_use use)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!thread || !cursor)
		return false;
	cursor->began = bpf_ktime_get_ns();
	cursor->use = use;
	cursor->switches_before = task->nivcsw;
	cursor->irq_before = thread->usage.irq;
	cursor->sp = REGISTER_SP(user_registers());
	cursor->block_bytes = 0;
	cursor->result = cursor->reads = cursor->resumed_step = cursor->resumed_offset = 0;
	cursor->tgid = task->tgid;
	cursor->epoch = AT(epochs.by_tgid, cursor->tgid) | FIRST_STEP;
	cursor->may_copy = true;
	/* A real-time thread has a deadline, whether or not we know it yet. */
	cursor->hurried =
		!settings.whole_stacks &&
		(thread->pace.deadline || task->prio < MAX_RT_PRIO || use != STACK_OF_EVENT);
	if (!cursor->hurried) {
		cursor->limit_ns = settings.whole_stacks ? NO_LIMIT : UNHURRIED_LIMIT_NS;
		return true;
	}
	cursor->limit_ns = EVENT_LIMIT_NS;
	if (thread->depth && thread->pace.deadline) {
		__u64 left = left_in_call(thread, cursor);

		if (left < EVENT_LIMIT_NS)
			cursor->limit_ns = left;
		cursor->may_copy &= left >= SHORTEST_COPY_NS || !thread->stacks_ns;
	}
	return cursor->limit_ns != 0;
}

GLOBAL int end_stack(struct thread *thread, struct cursor *cursor)
{
	__u64 ns, interrupted;

	if (!thread || !cursor)
		return 0;
	ns = bpf_ktime_get_ns() - cursor->began;
	interrupted = thread->usage.irq - cursor->irq_before;
	ns -= interrupted < ns ? interrupted : 0;
	if (cursor->switches_before != (__u32)bpf_get_current_task_btf()->nivcsw)
		ns = spent(cursor, ns);
	ADD(thread->stacks_ns, spent(cursor, ns));
	charge_tracer(thread, ns);
	if (ns > counters.longest_stack_ns)
		counters.longest_stack_ns = ns;
	return 0;
}

/* User space counts the unknown stacks of findings and of --sample. */
static __always_inline bool is_tallied(enum stack_use use)
{
	return use == STACK_OF_EVENT || (use == STACK_OF_SAMPLE && settings.full_samples);
}

GLOBAL __u32 take_stack(struct thread *thread, enum stack_use use)
{
	struct branch_key first;
	struct walk walk = { thread };
	struct cursor *cursor;
	__u32 *step;

	if (!thread)
		return 0;
	walk.cursor = cursor = &AT(thread->cursors, use);
	if (begin_stack(thread, cursor, use)) {
		first = (struct branch_key){ REGISTER_IP(user_registers()), cursor->epoch,
					     cursor->tgid };
		step = bpf_map_lookup_elem(&branches, &first);
		if (step) {
			cursor->step = *step;
			bpf_loop(MOST_STEPS, step_loop, &walk, 0);
		}
		if (!cursor->result && cursor->may_copy && !is_out_of_time(cursor, 0))
			cursor->result = take_new_stack(thread, cursor);
		end_stack(thread, cursor);
	}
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
