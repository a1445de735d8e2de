/*
 * A stage's own time. Stages call one another, to any depth, but each has a node of its own and
 * only the innermost has a frame: the others are suspended, and their clocks stand still.
 */
#include "pipelines/pipelines.h"

#define LATE_NS 20000000 /* a pipeline allows its stages so much by default */
#define MOST_HELD_NS 60000000000
#define BRIEFEST_PAUSE_NS 5000000

struct suspended_key {
	__u32 thread_serial, level;
};

struct suspended_call {
	struct stage_run run;
	struct frame frame; /* free if the run is yet to begin */
};

MAP(suspended_calls, LRU_HASH, struct suspended_key, struct suspended_call, MAX_STAGES, 0);

static struct suspended_call blank_call;

static __always_inline struct frame *running_stage(struct thread *thread)
{
	struct frame *frame = &AT(thread->frames, thread->pipeline.frame);

	return frame->kind != FRAME_FREE && frame->flags & FRAME_OF_PIPELINE ? frame : NULL;
}

static __always_inline __u32 node_of(const struct frame *frame)
{
	return frame->flags & FRAME_SKIPPED ? NONE : frame->node;
}

/* A stretch is unbroken, so it can be recorded and explained as a call is. Returns its end. */
GLOBAL __u64 end_stretch(struct thread *thread)
{
	struct frame *frame = thread ? running_stage(thread) : NULL;
	struct timing timing = { 0 };
	struct stage_run *run;
	struct usage *after;
	__u64 now;

	if (!frame)
		return 0;
	run = &thread->pipeline.run;
	after = &thread->at_close;
	timing.start = frame->start;
	now = read_usage(thread, after);
	timing.ns = now - frame->start;
	run->time.ns += timing.ns;
	run->time.offcpu += after->offcpu - frame->usage.offcpu;
	run->time.blocked += after->blocked - frame->usage.blocked;
	run->time.switches += after->switches - frame->usage.switches;
	if (frame->flags & FRAME_SKIPPED)
		return now;
	log_event(thread, EVENT_CALL, timing.start, timing.ns, frame->node, 0);
	if (!(frame->flags & FRAME_ROOT) || timing.ns <= rankings.stretches.floor ||
	    (run->sleep_fact && after->blocked != frame->usage.blocked))
		return now;
	break_down(&timing, &frame->usage, after);
	timing.cause = largest_part(&timing);
	offer_call(thread, frame->node, CALL_STRETCH, &timing);
	return now;
}

static __always_inline void move_time(struct own_time *to, struct own_time *from)
{
	struct own_time time = *from;

	ADD(from->ns, -time.ns);
	ADD(from->offcpu, -time.offcpu);
	ADD(from->blocked, -time.blocked);
	ADD(to->ns, time.ns);
	ADD(to->offcpu, time.offcpu);
	ADD(to->blocked, time.blocked);
}

GLOBAL int count_stage_call(struct thread *thread)
{
	struct frame *frame = thread ? running_stage(thread) : NULL;
	struct stage_run *run;
	struct stage *stage;

	if (!frame || frame->flags & FRAME_SKIPPED)
		return 0;
	run = &thread->pipeline.run;
	stage = run->has_one_part ? NULL : find_stage(run->instance);
	if (run->is_element && !run->sleep_fact && run->time.blocked > BRIEFEST_PAUSE_NS &&
	    was_sink_paused(run))
		run->sleep_fact = FACT_PAUSE;
	if (run->sleep_fact && run->time.blocked) {
		count_fact(frame->node, run->sleep_fact, run->time.blocked);
		run->time.ns -= run->time.blocked < run->time.ns ? run->time.blocked : run->time.ns;
		run->time.offcpu -= run->time.blocked;
		run->time.blocked = 0;
	}
	/* No next call would take its time. */
	if (stage && stage->is_flushed) {
		count_fact(frame->node, FACT_FLUSH, run->time.ns);
	} else if (stage && run->only_adds_time) {
		move_time(&stage->uncounted, &run->time);
		return 0;
	}
	if (stage && stage->uncounted.ns)
		move_time(&run->time, &stage->uncounted);
	if (stage && run->drives && stage->traits & STAGE_QUEUES_FRAMES) {
		__u64 out = thread->pipeline.entry.stamp, held = stage->stamp - out;

		if (stage->stamp != NO_STAMP && out != NO_STAMP && held < MOST_HELD_NS)
			count_fact(frame->node, FACT_HELD, held);
	}
	AT(nodes.entries, frame->node).tid = thread->tid;
	if (!thread->announcements)
		announce_thread(thread, frame->node);
	count_own_time(frame, &run->time);
	run->time = (struct own_time){ 0 };
	return 0;
}

/* A push that no element's call surrounds comes from the element whose thread this is. */
GLOBAL int suspend_stage(struct thread *thread, bool is_push, bool may_drive)
{
	struct frame *frame = thread ? running_stage(thread) : NULL;
	struct suspended_key key = { 0 };
	struct pipeline_state *pipeline;
	struct suspended_call *call;
	bool drives_on;

	if (!thread)
		return 0;
	pipeline = &thread->pipeline;
	drives_on = frame && pipeline->run.drives && pipeline->run.instance == pipeline->sender;
	if (!frame || pipeline->run.drives)
		pipeline->suspended = 0;
	if (frame && (drives_on || !pipeline->run.drives))
		end_stretch(thread);
	if (drives_on && is_push)
		count_stage_call(thread);
	if (!frame && !may_drive)
		return 0;
	key = (struct suspended_key){ thread->serial, pipeline->suspended++ };
	call = bpf_map_lookup_elem(&suspended_calls, &key);
	if (!call && !bpf_map_update_elem(&suspended_calls, &key, &blank_call, BPF_ANY))
		call = bpf_map_lookup_elem(&suspended_calls, &key);
	if (call && frame && (!pipeline->run.drives || (drives_on && !is_push))) {
		call->run = pipeline->run;
		call->frame = *frame;
	} else if (call) {
		call->run = (struct stage_run){ pipeline->sender, .sleep_fact = FACT_INPUT_WAIT,
						.is_element = true, .drives = true };
		call->frame.kind = FRAME_FREE;
	}
	if (frame)
		release_frame(thread, frame, (int)pipeline->frame);
	return 0;
}

static __always_inline void resume_stage(struct thread *thread, int index, __u32 callback)
{
	struct pipeline_state *pipeline = &thread->pipeline;
	struct suspended_key key = { thread->serial, --pipeline->suspended };
	struct suspended_call *call = bpf_map_lookup_elem(&suspended_calls, &key);

	if (!call) {
		pipeline->suspended = 0;
		count_loss(LOST_DEPTH);
		return;
	}
	pipeline->run = call->run;
	if (call->frame.kind == FRAME_FREE) {
		index = open_frame(thread, -1, callback, call->run.instance, FRAME_SPAN);
		if (index >= 0)
			AT(thread->frames, index).flags |= FRAME_OF_PIPELINE;
		pipeline->frame = index;
		return;
	}
	AT(thread->frames, index) = call->frame;
	if (index >= (int)thread->depth)
		thread->depth = index + 1;
	pipeline->frame = index;
	begin_stretch(thread);
}

/* Its frame is skipped, so that nothing in the wait is audited or sampled. */
static __always_inline int wait_for_clock(struct thread *thread, int parent,
					  const struct site *site, const struct hit *hit)
{
	struct frame *frame = &AT(thread->frames, parent + 1);
	__u64 now;

	if (parent + 1 != (int)thread->depth || parent + 1 >= MAX_FRAMES)
		return -1;
	now = end_stretch(thread);
	if (thread->pipeline.run.sleep_fact == FACT_CLOCK_WAIT)
		thread->pipeline.run.sleep_fact = 0;
	frame->node = NONE;
	frame->callback = site->callback;
	frame->flags = FRAME_SKIPPED | FRAME_OF_PIPELINE;
	frame->start = now;
	frame->values[0] = hit->args[1];
	frame->sp = 0;
	frame->kind = FRAME_FUNCTION;
	thread->depth = parent + 2;
	return parent + 1;
}

static __always_inline void end_clock_wait(struct thread *thread, struct frame *frame)
{
	struct frame *running = running_stage(thread);
	__s64 lateness = frame->values[0] ? (__s64)user_word(frame->values[0]) : 0;
	/* An element that waits on its own thread, as a mixer does, is not playing a buffer. */
	struct stage *stage = lateness > LATE_NS && !thread->pipeline.run.drives
				      ? find_stage(thread->pipeline.run.instance)
				      : NULL;

	if (!running)
		return;
	count_fact(node_of(running), FACT_CLOCK_WAIT, bpf_ktime_get_ns() - frame->start);
	/* The packets of one frame share its time stamp. */
	if (stage && !thread->pipeline.run.is_reordered &&
	    stage->late_stamp != thread->pipeline.run.stamp) {
		stage->late_stamp = thread->pipeline.run.stamp;
		count_fact(node_of(running), FACT_LATE, lateness);
	}
	begin_stretch(thread);
}

static __always_inline void begin_stage_call(struct thread *thread, const struct stage_setup *setup)
{
	const struct stage_entry *entry = &thread->pipeline.entry;
	struct stage_run *run = &thread->pipeline.run;
	struct stage *stage;

	*run = (struct stage_run){ entry->instance,
				   .stamp = entry->stamp,
				   .epoch = entry->epoch,
				   .traits = entry->traits,
				   .is_element = is_gstreamers(setup->call),
				   .only_adds_time = setup->only_adds_time };
	run->has_one_part = run->is_element && !(run->traits & STAGE_QUEUES_FRAMES);
	stage = run->has_one_part ? NULL : find_stage(entry->instance);
	if (stage && run->is_element)
		stage->stamp = entry->stamp;
	else if (stage && !run->only_adds_time)
		stage->is_flushed = entry->ends_input;
	if (run->traits & STAGE_QUEUES_FRAMES && setup->call != CALL_PULL) {
		run->sleep_fact = FACT_FULL_WAIT;
		run->only_adds_time = true;
	} else if (run->traits & STAGE_KEEPS_TIME && entry->stamp != NO_STAMP) {
		/* Unless it turns out to ask the clock, it sleeps until a device has room. */
		run->sleep_fact = FACT_CLOCK_WAIT;
	} else if (run->traits & STAGE_JOINS_INPUTS || setup->call == CALL_DEMUXER ||
		   setup->call == CALL_PULL) {
		run->sleep_fact = FACT_INPUT_WAIT;
	}
}

GLOBAL int open_stage(struct thread *thread, int parent, const struct site *site,
		      const struct hit *hit)
{
	const struct stage_setup *setup;
	struct frame *running;
	int index;

	if (!thread || !site || !hit)
		return -1;
	setup = stage_setup_of(site->callback);
	if (setup->call == CALL_ERROR || setup->call == CALL_TAKE) {
		count_element_event(hit->args[0], site->callback, thread->pid);
		return -1;
	}
	running = running_stage(thread);
	/* An element's use of FFmpeg is its own time, as is what a function of the user's calls. */
	if (running && (parent != (int)thread->pipeline.frame ||
			(thread->pipeline.run.is_element && !is_gstreamers(setup->call))))
		return -1;
	if (setup->call == CALL_CLOCK_WAIT)
		return running ? wait_for_clock(thread, parent, site, hit) : -1;
	if (setup->call == CALL_PAUSE_TASK && running && thread->pipeline.run.drives)
		release_frame(thread, running, (int)thread->pipeline.frame);
	if (setup->call == CALL_DROP && running)
		count_fact(node_of(running), FACT_DROP, 0);
	read_entry(site, hit, &thread->pipeline.entry);
	/* Behind a ghost pad, the sender stays the element that pushed into that. */
	if (thread->pipeline.entry.sender)
		thread->pipeline.sender = thread->pipeline.entry.sender;
	if (!thread->pipeline.entry.instance)
		return -1;
	suspend_stage(thread, setup->call != CALL_PULL,
		      is_gstreamers(setup->call) && parent < 0 && thread->pipeline.sender);
	if (running)
		parent = thread->depth ? current_frame(thread, hit->sp) : -1;
	begin_stage_call(thread, setup);
	index = open_frame(thread, parent, setup->node_callback, thread->pipeline.entry.instance,
			   FRAME_FUNCTION);
	if (index < 0)
		return -1;
	running = &AT(thread->frames, index);
	running->callback = site->callback;
	running->values[0] = hit->args[1];
	running->flags |= FRAME_OF_PIPELINE;
	if (!thread->pipeline.run.is_element)
		running->interval = 0; /* a frame takes several calls */
	thread->pipeline.frame = index;
	count_arrival(thread, node_of(running), running->start);
	return index;
}

GLOBAL int close_stage(struct thread *thread, int index)
{
	const struct stage_setup *setup;
	struct frame *frame;

	if (!thread)
		return 0;
	frame = &AT(thread->frames, index);
	setup = stage_setup_of(frame->callback);
	if (setup->call == CALL_CLOCK_WAIT) {
		end_clock_wait(thread, frame);
		release_frame(thread, frame, index);
		return 0;
	}
	end_stretch(thread);
	if (setup->frame_errors && (__u32)user_word(frame->values[0] + setup->frame_errors))
		count_fact(node_of(frame), FACT_DAMAGE, 0);
	count_stage_call(thread);
	release_frame(thread, frame, index);
	if (thread->pipeline.suspended)
		resume_stage(thread, index, setup->node_callback);
	return 0;
}

/* FFmpeg tells only its caller, and a SIGPIPE leaves GStreamer no time to post an error. */
GLOBAL int note_stage_error(struct thread *thread, int error)
{
	struct frame *frame = thread ? running_stage(thread) : NULL;

	/* To a sound card, EPIPE is only an xrun. */
	if (!frame || thread->syscall.key.what == NR_IOCTL ||
	    (error != EPIPE && error != ECONNRESET && error != ENOSPC && error != EIO))
		return 0;
	return count_fact(node_of(frame), FACT_FAILED_IO, 0);
}
