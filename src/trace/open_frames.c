/* Calls that have not ended, read from BPF's threads. */
#include "trace/stacks.h"

#include <bpf/bpf.h>

#define MOST_UNFINISHED ((size_t)MAX_THREADS * MAX_FRAMES)
/* A younger call may simply have returned since we read its frame. */
#define OLD_ENOUGH_NS (50 * MILLISECOND)

void threads_each(struct cbt_trace *trace,
		  void (*visit)(void *context, uint32_t tid, const struct thread *thread),
		  void *context)
{
	int map = trace->kernel->maps.threads;
	uint32_t tids[MAX_THREADS], count = 0;
	struct thread thread;

	/* A deleted key sends the listing back to the start. */
	for (uint32_t tid, asked = 0; asked < 4 * MAX_THREADS && count < MAX_THREADS &&
				      !bpf_map_get_next_key(map, asked ? &tid : NULL, &tid);
	     asked++) {
		uint32_t known = 0;

		while (known < count && tids[known] != tid)
			known++;
		if (known == count)
			tids[count++] = tid;
	}
	for (uint32_t i = 0; i < count; i++)
		if (!bpf_map_lookup_elem(map, &tids[i], &thread))
			visit(context, tids[i], &thread);
}

struct collection {
	struct cbt_trace *trace;
	uint32_t tgid;
};

/* After a throw, BPF learns that a frame is dead only at the thread's next event. */
static bool has_lost_its_slot(struct cbt_trace *trace, const struct thread *thread,
			      const struct frame *frame)
{
	const struct target *target = targets_find(trace, (pid_t)thread->pid);
	uint64_t slot;

	return RETURN_ADDRESS_ON_STACK && target && frame->kind == FRAME_FUNCTION &&
	       !frame->owner && trace->options->exit_method != EXIT_URETPROBE &&
	       process_read(target->process, frame->sp, &slot, sizeof(slot)) == sizeof(slot) &&
	       slot != frame->return_address;
}

static void describe_wait(const struct thread *thread, struct open_frame *open)
{
	if (thread->syscall.active && thread->syscall.key.stack) {
		open->syscall = thread->syscall.key.what + 1;
		open->detail = thread->syscall.key.detail;
		open->stack = thread->syscall.key.stack;
	} else if (thread->off_since && thread->asleep) {
		open->syscall = thread->off.what;
		open->detail = thread->off.detail;
		open->stack = thread->off.stack;
	} else if (thread->worst[PART_CPU].ns) {
		open->stack = thread->worst[PART_CPU].stack;
	}
}

static void collect(void *context, uint32_t tid, const struct thread *thread)
{
	const struct collection *collection = context;
	struct cbt_trace *trace = collection->trace;
	uint64_t now = thread->exited_at ? thread->exited_at : now_ns();

	(void)tid;
	if ((collection->tgid && thread->tgid != collection->tgid) ||
	    (thread->exited_at ? ~thread->session : thread->session) !=
		    trace->kernel->state->session)
		return;
	for (const struct frame *frame = thread->frames; frame < thread->frames + MAX_FRAMES;
	     frame++) {
		struct open_frame *open;

		if (frame->kind == FRAME_FREE || frame->flags & FRAME_SKIPPED ||
		    frame->node >= MAX_NODES)
			continue;
		open = trace->unfinished.count < MOST_UNFINISHED ? VEC_ADD(&trace->unfinished)
								 : NULL;
		if (!open) {
			trace->lost[LOST_THREADS]++;
			return;
		}
		open->node = frame->node;
		open->tid = thread->tid;
		open->age_ns = now > frame->start ? now - frame->start : 0;
		describe_wait(thread, open);
		open->stack = stacks_resolve(trace, open->stack);
		if (open->age_ns > OLD_ENOUGH_NS && has_lost_its_slot(trace, thread, frame))
			open->fate =
				frame->flags & FRAME_MAY_LEAVE_UNSEEN ? WAS_UNTIMED : WAS_ABANDONED;
	}
}

void open_frames_collect(struct cbt_trace *trace, uint32_t tgid)
{
	struct collection collection = { trace, tgid };

	threads_each(trace, collect, &collection);
}
