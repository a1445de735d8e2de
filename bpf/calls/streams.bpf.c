/* Each thread keeps its own time: it has its own inferred period, and its own gaps. */
#include "calls/calls.h"

#define MOST_COMPANY 8
#define STEADY_COMPANY 2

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
	struct node_entry *node = &AT(nodes.entries, stream->node);

	if (stream->state != STREAM_OPEN || stream->thread_serial != *thread_serial)
		return 0;
	if (stream->pace.period) {
		node->inherited = stream->pace;
		node->heir = stream->pid;
	}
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
	const struct node_entry *node;
	__u64 latest;
	bool others_called;

	if (!frame || !path)
		return 0;
	node = &AT(nodes.entries, frame->node);
	latest = ONCE(node->last_start);
	others_called = latest > path->last_start;
	frame->silence = frame->interval;
	if (frame->interval <= period * 3 / 2) {
		if (others_called ? path->company < MOST_COMPANY : path->company)
			path->company += others_called ? 1 : -1;
	} else if (others_called && path->company < STEADY_COMPANY &&
		   node->last_period - period * 3 / 4 <= period / 2) {
		frame->silence = frame->start > latest ? frame->start - latest : 0;
	}
	return 0;
}
