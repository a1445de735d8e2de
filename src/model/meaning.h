/* What the snapshot's text fields mean, as typed values: the one place that matches their words. */
#ifndef MODEL_MEANING_H
#define MODEL_MEANING_H

#include "model/snapshot.h"

/* What a thread waited in, by a call's `detail` or an open call's `waiting_in`. */
enum wait_kind {
	WAIT_NO_SYSCALL,
	WAIT_FOR_CORE, /* a gap in which it was ready to run */
	WAIT_SLEEP,
	WAIT_LOCK,
	WAIT_INHERITING_LOCK,
	WAIT_FOR_THREAD, /* any other futex: a condition, a semaphore, or one that cannot be told */
	WAIT_FILE,
	WAIT_FOR_ROOM, /* in a full pipe, socket or terminal */
	WAIT_OTHER_SYSCALL,
};
enum wait_kind call_wait(const struct call *call);

/*
 * Whether it waited in timed slices for a thread that it had not asked for anything. That is a
 * lock built on a condition variable, such as an interpreter's, even where no symbol says so.
 */
bool call_retries_lock(const struct call *call);
/* It spun or slept until a flag changed, and the second link of its chain likely changed that. */
bool call_polled(const struct call *call);

/* Whether a sleeping thread's kernel stack shows it waiting for its address space's lock. */
bool waits_for_address_space(const struct stack *kernel_stack);
bool stack_is_in_fault(const struct stack *kernel_stack);

/* What a stack was doing inside the C library or a language's runtime. */
enum action {
	ACTION_UNKNOWN,
	ACTION_MUTEX,
	ACTION_RWLOCK,
	ACTION_LIBC_LOCK, /* the C library's own, as in malloc */
	ACTION_CONDITION, /* or a semaphore, barrier or join */
	ACTION_SPIN,
	ACTION_SIGNAL,
	ACTION_REMAP,	    /* it holds the address space's lock */
	ACTION_RAW_SYSCALL, /* through syscall() */
};
enum action stack_action(const struct stack *stack);
bool call_waits_for_file_lock(const struct call *call);
bool is_in_signal_handler(const struct stack *stack);

/* Whether the thread is on its way out: in the C library's exit, or past its own function. */
bool stack_is_exiting(const struct stack *stack);
/* Whether it waits for Python's GIL. */
bool takes_interpreter_lock(const struct stack *stack);

/* Whether its time on the CPU went into a spin lock, or a loop that yields. */
bool call_spins(const struct call *call);

enum culprit_kind {
	CULPRIT_NONE,
	CULPRIT_IDLE_CORE,
	CULPRIT_TRACER,
	CULPRIT_THREAD,
};
enum culprit_kind call_culprit(const struct call *call);

/* Whether a delay of the thread TID could have caused CALL's. */
bool call_waited_for(const struct call *call, int tid);

/* Its longest episode was our doing, whoever ended it. */
bool call_waited_for_tracer(const struct call *call);
/* It was late, and without us would not have been. */
bool call_is_excused(const struct call *call);
/* That, or we caused most of the stall. */
bool call_was_held_up(const struct call *call);

/* Whether the interrupt that a call spent its time in is the core's own timer. */
bool call_was_in_timer(const struct call *call);

enum interrupt_kind {
	INTERRUPT_DEVICE,
	INTERRUPT_SOFT,
	INTERRUPT_FROM_CORE,
	INTERRUPT_THREAD,
};
/* By a call's `detail`, or by the comm of a thread, which is a handler only for INTERRUPT_THREAD.
 */
enum interrupt_kind interrupt_kind(const char *name);

enum purpose {
	PURPOSE_UNKNOWN,
	PURPOSE_AUDIO,
	PURPOSE_VIDEO,
	PURPOSE_HELPER,
};
/* What the name of a thread or callback says that it is for. */
enum purpose name_purpose(const char *name);
/* Whether it is that of a usual video rate. */
bool is_frame_period(uint64_t period_ns);

enum policy_class {
	POLICY_UNKNOWN,
	POLICY_ORDINARY,
	POLICY_REAL_TIME, /* SCHED_FIFO and SCHED_RR */
	POLICY_DEADLINE,
};
/* THREAD may be NULL. */
enum policy_class thread_policy(const struct thread_info *thread);
bool has_real_time_policy(const struct thread_info *thread);

/* A fact about the traced machine, or NULL. */
const char *machine_fact(const struct cbt_snapshot *snapshot, const char *name);

/* What can throttle real-time threads on the traced machine. */
enum throttler {
	THROTTLER_UNKNOWN,
	THROTTLER_RT_LIMIT,    /* kernel.sched_rt_runtime_us */
	THROTTLER_FAIR_SERVER, /* which replaces it from Linux 6.12 */
	THROTTLER_CGROUP,      /* all that is left where the fair server is off */
};
enum throttler machine_throttler(const struct cbt_snapshot *snapshot);

/* Whether the kernel is known to preempt its own code. */
bool machine_preempts_kernel(const struct cbt_snapshot *snapshot);

#endif
