/* All that the programs keep for a traced thread. User space never sees it. */
#ifndef BPF_THREAD_H
#define BPF_THREAD_H

#include "calls/timers.h"
#include "common.h"
#include "pipelines/state.h"
#include "stacks/cursor.h"

#define NEAR_PATHS 64
#define KNOWN_FILES 8

/* A thread's totals. Each has one writer, so an interrupt cannot tear an update. */
struct usage {
	__u64 blocked, preempted, fault, irq, offcpu;
	__u64 tracer; /* our own doing; it overlaps the others, and only charge_tracer adds to it */
	__u32 switches, sleeps, moves, minor_faults, major_faults;
	__u16 tracer_switches, unused;
	__u64 tracer_offcpu;
};

struct wake {
	struct usage usage; /* once it ran */
	struct episode delay;
	__u64 tracer; /* our part of the delay, which its usage leaves out */
};

/* The longest that we have kept a thread off the CPU since its last call. */
struct held_up {
	__u64 ns;
	__u32 cause;
};

enum frame_kind {
	FRAME_FREE,
	FRAME_FUNCTION,
	FRAME_SPAN,
	FRAME_CYCLE,
	FRAME_SCOPE
};

enum frame_flag {
	FRAME_ROOT = 1,
	FRAME_SKIPPED = 2,
	FRAME_AFTER_WAKE = 4,
	FRAME_HAS_RETURN_SITE = 8, /* its caller's return site is probed */
	FRAME_MAY_LEAVE_UNSEEN = 16,
	FRAME_HAS_ROWS = 32,
	FRAME_OF_PIPELINE = 64, /* a stage, or its wait for the clock */
	FRAME_HELD = 128, /* a root whose thread stops before it, for its return site's probe */
};

struct frame {
	struct usage usage;
	__u64 start, interval;
	__u64 silence; /* since the last call, of this thread or of one that stood in for it */
	__u64 sp, return_address;
	__u64 owner; /* the goroutine, or a scope's name */
	__u64 values[VALUE_INSTANCE];
	__u32 node;
	__u16 stream; /* index + 1 */
	__u16 callback;
	__u8 kind, flags;
};

struct open_syscall {
	struct tally_key key;
	__u64 start, blocked_before;
	__u32 sleeps_before;
	__u8 active, audited, ends_call_if_it_sleeps, ended_call, was_interrupted;
};

/* One that a syscall: spec names. */
struct timed_syscall {
	struct usage usage;
	__u64 start;
	__u32 callback; /* index + 1, or 0 if the thread is in none */
};

struct known_file {
	__u64 file, operations;
	__u32 kind;
};

/* The latest allocation or lock call. */
struct audited_call {
	struct tally_key key;
	__u64 sp, return_address, function;
	__u32 function_size;
	__u8 may_jump, contended;
};

/* Something that takes time from a call and may itself be interrupted. */
struct interruption {
	__u64 start, excluded_before, offcpu_before, tracer_before;
	__u32 what, sleeps_before;
};

/* Beside the types of incident that are limits on real-time threads. */
enum {
	NO_LIMIT,
	YIELDED_RUNTIME = INCIDENT_TYPES
};

/* What sched/incidents.h remembers from one switch or wake-up to the next. */
struct incident_state {
	__u64 ran_at, ready_at, moved_at;
	__u64 over_quota, runtime, period;
	__u64 policy_set_at;
	struct who policy_setter;
	__u8 limit, policy, priority, has_denormals;
};

struct node_key {
	__u64 instance;
	__u32 parent, owner;   /* the process of an instance; in paths, the thread's serial */
	__u32 callback, taken; /* taken: only in a near_path */
};

/* A node as one thread reaches it. */
struct node_path {
	__u64 last_start;
	__u32 node;
	__u16 stream; /* index + 1 */
	__u8 asked_for_stream;
	__u8 company; /* rises while other threads call between two calls that are on time */
};

/* The first path to want one of a thread's slots keeps it, and spares each call a hash look-up. */
struct near_path {
	struct node_key key;
	struct node_path path;
};

/* A return site that was probed as of control.caller_serial. */
struct near_caller {
	__u64 return_address;
	__u32 callback, serial;
};

/* See self/cost.h. */
struct timed_run {
	__u64 start; /* 0 unless the present run is timed */
	__u32 runs, node, trap_ns;
	__u16 depth, weight;
};

/* By what the call that has just ended is judged. */
struct terms {
	struct pace pace;
	__u64 longest_silence;
	__u32 sleeps, ticks; /* since its stream's last call */
	__u8 stretched;	     /* its clock has slowed down, and user space has yet to follow */
};

struct thread {
	__u32 pid, tid; /* as user space sees them */
	__u32 tgid, generation, serial, session, choice_serial;
	__u32 depth; /* no frame at or above it is open */
	__u32 last_root, cpu, moves_at_last_call, next_event;
	__u32 ends_to_ignore, scopes_too_deep;
	__u8 woke, asleep, slept_willingly, announcements, wait_interrupted, cycle_open;
	__u8 stall_wants_stack, woken_throttled;
	__u8 has_streams, mapping_is_guarded;
	__u64 mapping_start, mapping_size; /* that of the latest function's frame */
	__u32 cycle_frame;
	__u64 stacks_ns, stacks_call; /* what stacks have cost the call that began then */
	__u64 stack_low, stack_top, first_stack_top;
	__u64 off_since, woken_at, call_start;
	struct pace pace; /* of its latest root */
	__u64 last_late_end, last_late_ns, mismatch_sp;
	__u8 was_stopped;
	__u8 slept_in_trap, took_sample;
	__u8 awaits_hold, slept_in_hold;
	__u64 tracer_at_last_call;
	struct held_up held_up;
	struct timed_run timed;
	struct usage usage;
	__u64 rest_since; /* the end of its latest root */
	__u32 sleeps_before_rest;
	struct thread_timer timer;
	struct terms terms;
	struct pipeline_state pipeline;
	struct usage at_close; /* here for want of BPF stack */
	struct choice choice;
	struct open_syscall syscall;
	struct timed_syscall timed_syscall;
	__u64 last_file;
	struct known_file files[KNOWN_FILES]; /* by descriptor */
	struct interruption fault, irqs[2];
	__u32 faults_seen; /* what the kernel's own count should be */
	struct incident_state incidents;
	struct audited_call allocation, lock;
	struct episode off, stall; /* the present wait; the longest between calls */
	struct who waker;
	struct wake wake, call_wake;
	struct episode worst[PARTS]; /* of the present call */
	struct frame frames[MAX_FRAMES];
	struct near_path paths[NEAR_PATHS];
	struct near_caller callers[NEAR_PATHS];
	struct cursor cursors[2]; /* the second is for interrupts and wakers */
	struct event events[MAX_EVENTS];
};

/* The thread has lost NS to us. Any program may say so, also one that interrupts another. */
static __always_inline void charge_tracer(struct thread *thread, __u64 ns)
{
	ADD(thread->usage.tracer, ns);
}

/* False in a call that is left out, such as a stage's wait for the clock. */
static __always_inline bool is_in_counted_call(struct thread *thread)
{
	return thread->depth && !(AT(thread->frames, thread->depth - 1).flags & FRAME_SKIPPED);
}

static __always_inline __u32 kernels_fault_count(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return task->min_flt + task->maj_flt;
}

/* For the current thread. A syscall such as mlock adds to the count without any trap. */
static __always_inline void forget_unseen_faults(struct thread *thread)
{
	if (settings.audit_faults)
		thread->faults_seen = kernels_fault_count();
}

/* The kernel skips on_fault on a core where any process was preempted while it used a BPF map. */
static __always_inline void count_unseen_faults(struct thread *thread)
{
	__s32 unseen = settings.audit_faults ? kernels_fault_count() - thread->faults_seen : 0;

	if (unseen <= 0)
		return;
	ADD(counters.lost[LOST_FAULTS], unseen);
	thread->faults_seen += unseen;
}

static __always_inline void forget_episodes(struct thread *thread)
{
	for (int part = 0; part < PARTS; part++)
		thread->worst[part].ns = 0;
}

static __always_inline void log_event(struct thread *thread, enum event_kind kind, __u64 start,
				      __u64 ns, __u32 what, __u16 detail)
{
	AT(thread->events, ADD(thread->next_event, 1)) = (struct event){
		.start = start, .ns = ns, .what = what, .detail = detail, .kind = kind
	};
}

/* The totals as of the returned time; read again if the thread lost the CPU in between. */
static __always_inline __u64 read_usage(struct thread *thread, struct usage *usage)
{
	__u64 now;

	*usage = thread->usage;
	now = bpf_ktime_get_ns();
	if (usage->switches == ONCE(thread->usage.switches) &&
	    usage->irq == ONCE(thread->usage.irq))
		return now;
	*usage = thread->usage;
	return bpf_ktime_get_ns();
}

#endif
