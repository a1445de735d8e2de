/* Calls: the frames that probes and waits open and close, and what a finished one counts. */
#ifndef BPF_CALLS_CALLS_H
#define BPF_CALLS_CALLS_H

#include "thread.h"

extern struct node_table nodes;
extern struct stream_table streams;
extern struct banks banks;
extern struct rankings rankings;

MAP(scope_periods, LRU_HASH, struct pointer_key, __u64, 1024, 0);

/* ---- liveness.bpf.c ---- */

enum liveness {
	ENCLOSING,
	ELSEWHERE,
	DEAD
};

/* Returns an enum liveness. */
int judge_frame(struct thread *thread, int index, __u64 sp);
/* With no frame around SP: true if another fiber cannot be told from a large frame on this one. */
int may_be_in_a_call(struct thread *thread, __u64 sp);
__u64 stack_top(struct thread *thread, __u64 sp);
int learn_mapping(struct thread *thread, __u64 sp);
__u64 goroutine_position(__u64 sp);

/* A pipeline's libraries neither throw nor longjmp. */
static __always_inline bool ends_in_sight(const struct frame *frame)
{
	return settings.has_stages &&
	       (frame->flags & (FRAME_OF_PIPELINE | FRAME_MAY_LEAVE_UNSEEN)) == FRAME_OF_PIPELINE;
}

static __always_inline bool in_known_mapping(const struct thread *thread, __u64 address)
{
	return address - thread->mapping_start < thread->mapping_size;
}

/* ---- frames.bpf.c, calls.bpf.c, open_calls.bpf.c ---- */

enum outcome {
	ABANDONED,
	UNTIMED,
	UNTIMED_AUDITED
};

/* The innermost open frame around the code at SP, or -1. */
int find_frame(struct thread *thread, __u64 sp);
/* The same, after closing the frames that were left by a throw or a jump. */
int current_frame(struct thread *thread, __u64 sp);
/* The innermost open frame of this kind and callback (any, if NONE), or -1. */
int find_frame_of(struct thread *thread, enum frame_kind kind, __u32 callback);
/* Returns the new frame, or -1. */
int open_frame(struct thread *thread, int parent, __u32 callback, __u64 instance,
	       enum frame_kind kind);
int close_frame(struct thread *thread, int index);
int drop_frame(struct thread *thread, int index, enum outcome outcome);
int drop_all_frames(struct thread *thread);
int sink_past_holes(struct thread *thread);
int count_unfinished(__u32 node, enum outcome outcome);
/* For a stage's call, whose time is not one stretch. */
int count_own_time(const struct frame *frame, const struct own_time *time);
/* For the timed syscall that THREAD is leaving, if any. */
int count_syscall(struct thread *thread);
/* Fills in the parts of TIMING from the thread's totals before and after it. */
int break_down(struct timing *timing, const struct usage *before, const struct usage *after);
__u32 largest_part(const struct timing *timing);
int send_open_calls(struct thread *thread);

static __always_inline void release_frame(struct thread *thread, struct frame *frame, int index)
{
	if (frame->flags & FRAME_ROOT) {
		thread->woke = false;
		thread->stall.ns = 0;
		if (!(frame->flags & FRAME_SKIPPED))
			thread->last_root = frame->node;
	}
	frame->kind = FRAME_FREE;
	if (index + 1 != (int)thread->depth)
		return;
	ONCE(thread->depth) = index;
	if (index && AT(thread->frames, index - 1).kind == FRAME_FREE)
		sink_past_holes(thread);
}

/* ---- nodes.bpf.c, streams.bpf.c ---- */

__u32 find_node(__u32 parent, __u32 callback, __u64 instance, __u32 pid);
/* Returns the index + 1, or 0 if none is free. */
__u32 open_stream(struct thread *thread, __u32 node);
int end_streams(__u32 thread_serial);
/* Sets the frame's silence, given that its thread has called before. */
int measure_silence(struct frame *frame, struct node_path *path, __u64 period);

/* True for the first calls of a root, which --skip leaves out. */
static __always_inline bool skips_call(struct node_entry *node)
{
	return node->calls_skipped < settings.skip && ADD(node->calls_skipped, 1) < settings.skip;
}

static __always_inline const struct pace *pace_of(const struct frame *frame)
{
	const struct pace *own = &AT(streams.entries, frame->stream - 1).pace;

	return frame->stream && own->period ? own : &AT(nodes.entries, frame->node).pace;
}

/* What judge_call found. */
enum {
	WAS_LATE = 1,
	CAME_AFTER_GAP = 2,
	WAS_LATE_BY_US = 4
};

int follow_clock(struct thread *thread, struct frame *frame);
int count_in_stream(struct thread *thread, struct frame *frame, __u32 bank, int judged);

/* For a call that has just ended. */
static __always_inline void set_terms(struct thread *thread, struct frame *frame)
{
	thread->terms.pace = *pace_of(frame);
	thread->terms.longest_silence = thread->terms.pace.period * 3 / 2;
	thread->terms.ticks = 0;
	if (frame->stream)
		follow_clock(thread, frame);
}

/* ---- functions.bpf.c, scopes.bpf.c: what a probe does ---- */

struct hit {
	__u64 args[SITE_ARGS];
	__u64 sp; /* as it was at the function's entry */
	__u64 ip;
	__u32 site;
};

int enter_function(struct thread *thread, const struct site *site, const struct hit *hit);
/* In its place before measuring begins, so that the first measured call can be timed. */
int learn_caller(const struct site *site, const struct hit *hit, __u32 generation);
/* False if it closed no frame. */
int leave_function(struct thread *thread, const struct site *site, const struct hit *hit);
int begin_span(struct thread *thread, const struct site *site, const struct hit *hit);
int end_span(struct thread *thread, const struct site *site);
int start_scope(struct thread *thread, const struct site *site, const struct hit *hit);
int end_scope(struct thread *thread, const struct hit *hit);

/* ---- plugins.bpf.c: a handle, with the count of instances that have had it in its upper bits ----
 */

__u64 create_instance(__u32 pid, __u64 handle);
__u64 find_instance(__u32 pid, __u64 handle);

/* ---- cycles.bpf.c ---- */

/* True if the syscall is the wait between two cycles. */
int cycle_enter_syscall(struct thread *thread, __u32 number);
int cycle_leave_syscall(struct thread *thread, __u32 number, __s64 result);
int cycle_sleep(struct thread *thread);
int cycle_pause(struct thread *thread);
int cycle_exit(struct thread *thread);
int watch_wait(__u32 number, __s64 result);

/* ---- histograms.bpf.c, rows.bpf.c, recorder.bpf.c ---- */

/* Between these two, user space leaves the returned bank alone. */
static __always_inline __u32 begin_writing(void)
{
	ADD_IN_ORDER(AT(banks.writers, bpf_get_smp_processor_id()).count, 1);
	return ONCE(banks.current) & 1;
}

static __always_inline void end_writing(void)
{
	ADD_IN_ORDER(AT(banks.writers, bpf_get_smp_processor_id()).count, -1);
}

struct measure {
	__u64 ns, blocked_ns, bytes;
	bool counted, timed, blocked, failed;
};

int add_to_hist(struct fine_hist *hist, __u32 bank, __u64 value);
/* Nonzero if there was no room. */
int add_to_tally(const struct tally_key *key, const struct measure *measure, __u32 bank);

/* Returns the bytes that count for the node. */
__u64 count_rows(struct thread *thread, struct frame *frame, __u32 bank, __u64 ns);

int announce_thread(struct thread *thread, __u32 node);
int offer_call(struct thread *thread, __u32 node, enum call_kind kind, const struct timing *timing);

#endif
