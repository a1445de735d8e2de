/* Whether an open frame is around the running code, on another stack, or dead. */
#include "calls/calls.h"
#include "stacks/stacks.h"

/* Away from the thread's own stack, addresses further apart are taken for two stacks. */
#define LARGEST_FRAME (512 << 10) /* that a fiber is thought to have */
#define SAME_STACK_DISTANCE (15 << 10)
#define LARGEST_GUARD (64 << 10)
#define VM_ACCESS_FLAGS 7
#define USUAL_STACK_SIZE (8 << 20)
#define MOST_BYTES_SEARCHED 4096
#define MOST_RETURN_SITE_DISTANCE 256
#define GO_STACK_TOP_OFFSET 8 /* of runtime.g.stack.hi */

static long note_stack_start(struct task_struct *task, struct vm_area_struct *area, __u64 *start)
{
	*start = area->vm_start;
	return 0;
}

/* The end of the thread's own stack if SP is in it, else 0. */
GLOBAL __u64 stack_top(struct thread *thread, __u64 sp)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 top = rough_stack_top(task, sp), low = 0;

	/* An exiting thread has lost its memory and may have lost its thread pointer. */
	if (thread && task->flags & PF_EXITING)
		return thread->first_stack_top - sp < USUAL_STACK_SIZE ? thread->first_stack_top
								       : 0;
	if (!thread || !top || top != THREAD_POINTER(task))
		return top;
	/* The main thread's control block lies among the heap's mappings, not above a stack. */
	if (task->pid == task->tgid)
		return 0;
	if (thread->stack_top == top)
		return sp >= thread->stack_low ? top : 0;
	if (bpf_find_vma(task, top - 1, note_stack_start, &low, 0))
		return top - sp < USUAL_STACK_SIZE ? top : 0;
	thread->stack_low = low;
	thread->stack_top = top;
	return sp >= low ? top : 0;
}

struct area {
	__u64 start, end, flags;
};

static long note_area(struct task_struct *task, struct vm_area_struct *found, struct area *area)
{
	*area = (struct area){ found->vm_start, found->vm_end, found->vm_flags };
	return 0;
}

/* Mappings cannot always be looked up, in a page fault least of all: a function's entry does it. */
GLOBAL int learn_mapping(struct thread *thread, __u64 sp)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct area area = { 0 }, below = { 0 };
	long missing;

	if (!thread || bpf_find_vma(task, sp, note_area, &area, 0))
		return 0;
	missing = bpf_find_vma(task, area.start - 1, note_area, &below, 0);
	if (missing == -EBUSY)
		return 0;
	thread->mapping_start = area.start;
	thread->mapping_size = area.end - area.start;
	thread->mapping_is_guarded = !missing && !(below.flags & VM_ACCESS_FLAGS) &&
				     below.end - below.start <= LARGEST_GUARD;
	return 0;
}

/* A mapping with a guard page right below it is one stack, however large the frames in it. */
static __always_inline bool in_one_guarded_mapping(struct thread *thread, __u64 one, __u64 other)
{
	if (!in_known_mapping(thread, other))
		learn_mapping(thread, other);
	return thread->mapping_is_guarded && in_known_mapping(thread, one) &&
	       in_known_mapping(thread, other);
}

static __always_inline bool on_same_stack(struct thread *thread, __u64 one, __u64 other)
{
	__u64 top;

	if (one - other + SAME_STACK_DISTANCE < 2ULL * SAME_STACK_DISTANCE)
		return true;
	top = stack_top(thread, one);
	return top ? top == stack_top(thread, other) : in_one_guarded_mapping(thread, one, other);
}

/* A handler's stack may be carved out of the thread's own, above the frames that it interrupts. */
static __always_inline bool on_signal_stack(__u64 sp)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return sp - task->sas_ss_sp < task->sas_ss_size;
}

/* Go moves its stacks, so its frames are placed by their distance from the top. */
GLOBAL __u64 goroutine_position(__u64 sp)
{
	__u64 top = 0;

	bpf_probe_read_user(&top, sizeof(top),
			    (void *)(REGISTER_GOROUTINE(user_registers()) + GO_STACK_TOP_OFFSET));
	return sp - top;
}

#if HAS_RETURN_SLOT
static __always_inline bool return_address_is_gone(const struct frame *frame, bool near, __u64 sp)
{
	__u64 slot;

	return !bpf_probe_read_user(&slot, sizeof(slot), (void *)frame->sp) &&
	       slot != frame->return_address;
}
#else
/* A running call has it in the link register, or has saved it somewhere in its part of the stack.
 */
static __always_inline bool return_address_is_gone(const struct frame *frame, bool near, __u64 sp)
{
	__u64 used = frame->sp - sp, pair[2];

	if (!near || used > MOST_BYTES_SEARCHED ||
	    return_address(user_registers(), sp) == frame->return_address)
		return false;
	barrier_var(used); /* or the compiler drops the bound that the verifier needs */
	for (__u64 depth = sizeof(pair); depth <= MOST_BYTES_SEARCHED && depth <= used;
	     depth += sizeof(pair))
		if (bpf_probe_read_user(pair, sizeof(pair), (void *)(frame->sp - depth)) ||
		    CODE_ADDRESS(pair[0]) == frame->return_address ||
		    CODE_ADDRESS(pair[1]) == frame->return_address)
			return false;
	return true;
}
#endif

/* A fault or a wait came before its caller's probe, which will close it. */
static __always_inline bool has_just_returned(const struct frame *frame)
{
	return frame->flags & FRAME_HAS_RETURN_SITE &&
	       REGISTER_IP(user_registers()) - frame->return_address <= MOST_RETURN_SITE_DISTANCE;
}

GLOBAL int judge_frame(struct thread *thread, int index, __u64 sp)
{
	struct frame *frame;
	bool near;

	if (!thread)
		return ELSEWHERE;
	frame = &AT(thread->frames, index);
	if (!USES(ROLE_ENTER) || frame->kind != FRAME_FUNCTION)
		return frame->kind == FRAME_FREE ? ELSEWHERE : ENCLOSING;
	if (frame->owner) {
		if (frame->owner != REGISTER_GOROUTINE(user_registers()))
			return ELSEWHERE;
		return frame->sp < goroutine_position(sp) ? DEAD : ENCLOSING;
	}
	near = on_same_stack(thread, frame->sp, sp);
	if (near && frame->sp < sp)
		return has_just_returned(frame) ||
				       (on_signal_stack(sp) && !on_signal_stack(frame->sp))
			       ? ELSEWHERE
			       : DEAD;
	if (!settings.uretprobe && !ends_in_sight(frame) && return_address_is_gone(frame, near, sp))
		return DEAD;
	return near ? ENCLOSING : ELSEWHERE;
}

GLOBAL int may_be_in_a_call(struct thread *thread, __u64 sp)
{
	bool below_a_frame = false;

	for (int i = 0; thread && i < MAX_FRAMES; i++)
		if (thread->frames[i].kind == FRAME_FUNCTION &&
		    thread->frames[i].sp - sp < LARGEST_FRAME)
			below_a_frame = true;
	return thread && below_a_frame && !on_signal_stack(sp) && !stack_top(thread, sp) &&
	       !in_one_guarded_mapping(thread, sp, sp);
}
