/*
 * A thread's open frames. Fibers close theirs out of order, so the array has holes; a frame always
 * lies above its parent.
 */
#include "calls/calls.h"
#include "pipelines/pipelines.h"

MAP(paths, LRU_HASH, struct node_key, struct node_path, 16384, 0);

GLOBAL int find_frame(struct thread *thread, __u64 sp)
{
	for (int i = 0; thread && i < MAX_FRAMES; i++) {
		int index = (int)thread->depth - 1 - i;

		if (index < 0)
			break;
		if (judge_frame(thread, index, sp) == ENCLOSING)
			return index;
	}
	return -1;
}

GLOBAL int current_frame(struct thread *thread, __u64 sp)
{
	int top = thread ? (int)thread->depth - 1 : -1;

	for (int i = 0; i < MAX_FRAMES && top - i >= 0; i++) {
		enum liveness liveness = judge_frame(thread, top - i, sp);

		if (liveness == ENCLOSING)
			return top - i;
		if (liveness == DEAD)
			drop_frame(thread, top - i, ABANDONED);
	}
	return -1;
}

GLOBAL int find_frame_of(struct thread *thread, enum frame_kind kind, __u32 callback)
{
	for (int i = MAX_FRAMES - 1; thread && i >= 0; i--)
		if (i < (int)thread->depth && thread->frames[i].kind == kind &&
		    (callback == NONE || thread->frames[i].callback == callback))
			return i;
	return -1;
}

GLOBAL int free_slot_above(struct thread *thread, int parent)
{
	for (int i = 0; thread && i < MAX_FRAMES; i++)
		if (i > parent && thread->frames[i].kind == FRAME_FREE)
			return i;
	return -1;
}

static __always_inline void give_stream(struct thread *thread, struct frame *frame,
					struct node_path *path)
{
	if (!AT(nodes.entries, frame->node).infers_period || path->asked_for_stream)
		return;
	path->asked_for_stream = true;
	frame->stream = path->stream = open_stream(thread, frame->node);
}

static __always_inline void begin_root(struct thread *thread, struct frame *frame,
				       struct node_path *path)
{
	struct node_entry *node = &AT(nodes.entries, frame->node);

	frame->flags |= FRAME_ROOT;
	if (!thread->depth)
		forget_unseen_faults(thread);
	if (skips_call(node))
		frame->flags |= FRAME_SKIPPED;
	/* What happened since the wake-up counts against this call. */
	if (!thread->woke || thread->depth)
		forget_episodes(thread);
	if (thread->woke) {
		frame->flags |= FRAME_AFTER_WAKE;
		thread->call_wake = thread->wake;
		thread->woke = false;
	}
	if (node->heir == thread->pid)
		give_stream(thread, frame, path);
	thread->pace = *pace_of(frame);
}

static __always_inline struct node_path *find_path(struct thread *thread, __u32 parent,
						   __u32 callback, __u64 instance)
{
	struct node_key key = { .instance = instance,
				.parent = parent,
				.owner = thread->serial,
				.callback = callback };
	struct near_path *near = &AT(thread->paths, callback + parent * 11 + instance / 8);
	bool taken = near->key.taken && near->key.owner == key.owner;
	struct node_path *path, fresh = { 0 };

	if (taken && near->key.instance == instance && near->key.parent == parent &&
	    near->key.callback == callback)
		return &near->path;
	path = taken ? bpf_map_lookup_elem(&paths, &key) : NULL;
	if (path)
		return path;
	fresh.node = find_node(parent, callback, instance, thread->pid);
	if (fresh.node == NONE)
		return NULL;
	if (!taken) {
		*near = (struct near_path){ key, fresh };
		near->key.taken = true;
		return &near->path;
	}
	bpf_map_update_elem(&paths, &key, &fresh, BPF_ANY);
	return bpf_map_lookup_elem(&paths, &key);
}

static __always_inline void note_start(struct thread *thread, struct frame *frame,
				       struct node_path *path, enum frame_kind kind)
{
	struct node_entry *node = &AT(nodes.entries, frame->node);
	__u64 period = pace_of(frame)->period;

	if (path->last_start > control.enabled_at && path->last_start > thread->timer.paused_at)
		frame->interval = frame->start - path->last_start;
	if (frame->interval >= SHORTEST_PERIOD_NS)
		give_stream(thread, frame, path);
	if (period && frame->interval)
		measure_silence(frame, path, period);
	if (period || node->infers_period || kind == FRAME_SCOPE)
		node->last_start = frame->start;
	path->last_start = frame->start;
}

GLOBAL int open_frame(struct thread *thread, int parent, __u32 callback, __u64 instance,
		      enum frame_kind kind)
{
	int index = parent + 1;
	struct node_path *path = NULL;
	struct frame *frame, *above;
	bool skipped;

	if (!thread)
		return -1;
	if (index < (int)thread->depth || index >= MAX_FRAMES)
		index = free_slot_above(thread, parent);
	above = &AT(thread->frames, parent);
	skipped = parent >= 0 && above->flags & FRAME_SKIPPED;
	if (!skipped) {
		path = find_path(thread, parent < 0 ? NONE : above->node, callback, instance);
		if (!path)
			count_loss(LOST_NODES);
	}
	if (index < 0) {
		if (path) {
			count_unfinished(path->node, UNTIMED);
			count_loss(LOST_DEPTH);
		}
		return -1;
	}
	frame = &AT(thread->frames, index);
	frame->node = path ? path->node : NONE;
	frame->callback = callback;
	frame->flags = path ? 0 : FRAME_SKIPPED;
	frame->owner = instance;
	frame->interval = frame->silence = 0;
	frame->stream = path ? path->stream : 0;
	thread->fault.start = 0;
	if (path && parent < 0)
		begin_root(thread, frame, path);
	frame->start = read_usage(thread, &frame->usage);
	if (parent < 0)
		thread->call_start = frame->start;
	if (path && !(frame->flags & FRAME_SKIPPED))
		note_start(thread, frame, path, kind);
	/* A sample may look at the frame before its opener has said where it is. */
	frame->sp = 0;
	frame->kind = kind;
	if (index >= (int)thread->depth)
		thread->depth = index + 1;
	return index;
}

GLOBAL int sink_past_holes(struct thread *thread)
{
	for (int i = 0; thread && i < MAX_FRAMES; i++) {
		if (!thread->depth || AT(thread->frames, thread->depth - 1).kind != FRAME_FREE)
			break;
		ONCE(thread->depth) = ONCE(thread->depth) - 1;
	}
	return 0;
}

static __always_inline enum outcome fate_of(struct thread *thread, struct frame *frame,
					    enum outcome otherwise)
{
	/* A cycle never throws; a fiber or goroutine may have returned on another thread. */
	if (frame->kind == FRAME_CYCLE ||
	    (frame->kind == FRAME_FUNCTION && (frame->owner || !stack_top(thread, frame->sp))))
		return UNTIMED;
	return frame->flags & FRAME_MAY_LEAVE_UNSEEN ? UNTIMED_AUDITED : otherwise;
}

GLOBAL int drop_frame(struct thread *thread, int index, enum outcome outcome)
{
	struct frame *frame;
	bool woke;

	if (!thread)
		return 0;
	frame = &AT(thread->frames, index);
	if (frame->kind == FRAME_FREE)
		return 0;
	/* An element that drives its thread has no call to finish when that ends. */
	if (!(frame->flags & FRAME_SKIPPED) &&
	    !(frame->flags & FRAME_OF_PIPELINE && frame->kind == FRAME_SPAN))
		count_unfinished(frame->node, fate_of(thread, frame, outcome));
	if (settings.has_stages && frame->flags & FRAME_OF_PIPELINE)
		drop_stage(thread, frame);
	/* It ended some time ago, so a wake-up since then belongs to the next call. */
	woke = thread->woke;
	release_frame(thread, frame, index);
	thread->woke = woke;
	return 0;
}

GLOBAL int drop_all_frames(struct thread *thread)
{
	for (int i = MAX_FRAMES - 1; i >= 0; i--)
		drop_frame(thread, i, ABANDONED);
	return 0;
}
