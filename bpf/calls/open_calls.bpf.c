/* Calls that have not ended. */
#include "calls/calls.h"
#include "pipelines/pipelines.h"
#include "sched/sched.h"

struct open_calls open_calls = { 0 };

static __always_inline void describe_wait(struct thread *thread, struct open_call_record *record)
{
	if (thread->syscall.active && thread->syscall.key.stack) {
		record->syscall = thread->syscall.key.what + 1;
		record->detail = thread->syscall.key.detail;
		record->stack = thread->syscall.key.stack;
	} else if (thread->off_since && thread->asleep) {
		record->syscall = thread->off.what;
		record->detail = thread->off.detail;
		record->stack = thread->off.stack;
	} else if (thread->worst[PART_CPU].ns) {
		record->stack = thread->worst[PART_CPU].stack;
	}
}

/* False if that frame holds no call. */
GLOBAL int describe_open_call(struct thread *thread, int index, struct open_call_record *record)
{
	struct frame *frame;
	__u64 start, now, end;

	if (!thread || !record)
		return false;
	frame = &AT(thread->frames, index);
	if (frame->kind == FRAME_FREE)
		return false;
	start = ONCE(frame->start);
	now = bpf_ktime_get_ns();
	end = (settings.has_stages && frame->flags & FRAME_OF_PIPELINE ? paused_since(thread) : 0)
		      ?: now;
	*record = (struct open_call_record){
		.header = { RECORD_TYPE(open_call), .pid = thread->pid, .tid = thread->tid,
			    .at = now },
		.age_ns = end > start ? end - start : 0,
		.node = frame->flags & FRAME_SKIPPED ? NONE : frame->node,
		.callback = frame->callback,
		.has_return_site = !!(frame->flags & FRAME_HAS_RETURN_SITE),
		.may_leave_unseen = !!(frame->flags & FRAME_MAY_LEAVE_UNSEEN),
	};
	if (HAS_RETURN_SLOT && frame->kind == FRAME_FUNCTION && !frame->owner &&
	    frame->return_address && !settings.uretprobe) {
		record->return_slot = frame->sp;
		record->return_address = frame->return_address;
	}
	record->sleeps_for_others =
		thread->pipeline.run.is_element && thread->pipeline.run.sleep_fact;
	describe_wait(thread, record);
	return true;
}

GLOBAL int send_open_call(struct thread *thread, int index)
{
	struct open_call_record record = { 0 };

	if (describe_open_call(thread, index, &record) && record.node != NONE &&
	    bpf_ringbuf_output(&ring, &record, sizeof(record), BPF_RB_NO_WAKEUP))
		count_unfinished(record.node, UNTIMED);
	return 0;
}

GLOBAL int send_open_calls(struct thread *thread)
{
	/* The signal that ends the process has just broken its wait. */
	if (thread)
		thread->syscall.active |= thread->syscall.was_interrupted;
	for (int i = 0; i < MAX_FRAMES; i++)
		send_open_call(thread, i);
	return 0;
}

GLOBAL int list_open_call(struct thread *thread, int index)
{
	struct open_call_record record = { 0 };

	if (!describe_open_call(thread, index, &record))
		return 0;
	if (open_calls.count < MAX_OPEN_CALLS)
		AT(open_calls.list, open_calls.count) = record;
	open_calls.count++;
	return 0;
}

/* During a pause it also takes the calls over, so that a thread's exit does not count them too. */
static long list_calls_of(void *map, const __u32 *tid, struct thread *thread, void *context)
{
	if (control.enabled ? thread->session == control.session : end_session(thread))
		for (int i = 0; i < MAX_FRAMES; i++)
			list_open_call(thread, i);
	return 0;
}

/* Run by user space. */
SEC("syscall")
int list_open_calls(void *context)
{
	open_calls.count = 0;
	bpf_for_each_map_elem(&threads, list_calls_of, NULL, 0);
	return 0;
}
