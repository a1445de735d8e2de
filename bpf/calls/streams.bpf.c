/* Each thread keeps its own time: it has its own inferred period, and its own gaps. */
#include "calls/calls.h"

/* Company fades by one with each call made alone, so that a slower thread beside it still counts.
 */
#define COMPANY_STEP 32
#define MOST_COMPANY 255

struct stream_table streams = { 0 };

static long claim_stream(__u32 index, __u32 *claimed)
{
	struct stream *stream = &AT(streams.entries, index);

	if (stream->state != STREAM_FREE || !SWAP(stream->state, STREAM_FREE, STREAM_OPEN))
		return 0;
	*claimed = index + 1;
	return 1;
}

GLOBAL __u32 open_stream(struct thread *thread, __u32 node)
{
	const struct node_entry *entry;
	struct stream *stream;
	__u32 claimed = 0;

	if (!thread)
		return 0;
	bpf_loop(MAX_STREAMS, claim_stream, &claimed, 0);
	if (!claimed) {
		count_loss(LOST_PERIODS);
		return 0;
	}
	stream = &AT(streams.entries, claimed - 1);
	entry = &AT(nodes.entries, node);
	if (entry->heir == thread->pid)
		stream->pace = entry->inherited;
	stream->node = node;
	stream->pid = thread->pid;
	stream->tid = thread->tid;
	stream->thread_serial = thread->serial;
	thread->has_streams = true;
	return claimed;
}

static long end_if_owned(__u32 index, const __u32 *thread_serial)
{
	struct stream *stream = &AT(streams.entries, index);

	if (stream->state == STREAM_OPEN && stream->thread_serial == *thread_serial)
		ONCE(stream->state) = STREAM_ENDED;
	return 0;
}

GLOBAL int end_streams(__u32 thread_serial)
{
	bpf_loop(MAX_STREAMS, end_if_owned, &thread_serial, 0);
	return 0;
}

/*
 * The threads of a pool take turns, so one's silence is no gap while another makes the calls. A
 * thread that keeps the period by itself while others call too is no part of their pool.
 */
GLOBAL int measure_silence(struct frame *frame, struct node_path *path, __u64 period)
{
	__u64 latest;
	bool others_called;

	if (!frame || !path)
		return 0;
	latest = ONCE(AT(nodes.entries, frame->node).last_start);
	others_called = latest > path->last_start;
	frame->silence = frame->interval;
	if (frame->interval - period * 3 / 4 > period / 2) {
		if (others_called && path->company <= COMPANY_STEP)
			frame->silence = frame->start > latest ? frame->start - latest : 0;
	} else if (others_called) {
		path->company = path->company < MOST_COMPANY - COMPANY_STEP
					? path->company + COMPANY_STEP
					: MOST_COMPANY;
	} else if (path->company) {
		path->company--;
	}
	return 0;
}
