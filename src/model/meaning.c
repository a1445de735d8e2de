#include "model/meaning.h"

#include "model/names.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

/* One or two may be courtesy. */
#define YIELDS_OF_A_LOOP 8

struct pattern {
	const char *glob;
	int meaning;
};

/* That of the first pattern to match, or OTHERWISE. */
static int meaning_of(const char *text, const struct pattern *patterns, int otherwise)
{
	for (; text && patterns->glob; patterns++)
		if (!fnmatch(patterns->glob, text, 0))
			return patterns->meaning;
	return otherwise;
}

enum action stack_action(const struct stack *stack)
{
	static const struct pattern functions[] = {
		{ "*pthread_cond_*", ACTION_CONDITION },
		{ "*sem_*wait*", ACTION_CONDITION },
		{ "*pthread_*join*", ACTION_CONDITION },
		{ "*pthread_barrier_*", ACTION_CONDITION },
		{ "std::*[Cc]ond*", ACTION_CONDITION },
		{ "*rwlock*", ACTION_RWLOCK },
		{ "*[Mm]utex*", ACTION_MUTEX },
		{ "*lll_lock_wait_private", ACTION_LIBC_LOCK },
		{ "*lll_lock_wait*", ACTION_MUTEX },
		{ "*sched_yield", ACTION_SPIN },
		{ "*pthread_spin_lock", ACTION_SPIN },
		{ "*kill", ACTION_SIGNAL },
		{ "*killpg", ACTION_SIGNAL },
		{ "*sigqueue", ACTION_SIGNAL },
		{ "*[Ff]ork", ACTION_REMAP },
		{ "*mmap*", ACTION_REMAP },
		{ "*munmap", ACTION_REMAP },
		{ "*mremap", ACTION_REMAP },
		{ "*mprotect", ACTION_REMAP },
		{ "*madvise", ACTION_REMAP },
		{ "*mlock*", ACTION_REMAP },
		{ "*brk", ACTION_REMAP },
		{ "syscall", ACTION_RAW_SYSCALL },
		{ 0 },
	};
	enum action found = ACTION_UNKNOWN;

	/* The outermost decides: a wait on a condition takes a mutex too. */
	for (size_t i = 0; stack && i < stack->count && frame_is_runtime(&stack->frames[i]); i++)
		found = meaning_of(stack->frames[i].function, functions, (int)found);
	return found;
}

static bool has_frame(const struct stack *stack, const struct pattern *functions)
{
	for (size_t i = 0; stack && i < stack->count; i++)
		if (meaning_of(stack->frames[i].function, functions, false))
			return true;
	return false;
}

bool is_in_signal_handler(const struct stack *stack)
{
	static const struct pattern trampolines[] = { { "__restore_rt", true },
						      { "__kernel_rt_sigreturn", true },
						      { 0 } };

	return has_frame(stack, trampolines);
}

bool call_polled(const struct call *call)
{
	return call->chain.count > 1 && call->chain.items[1].was_inferred;
}

bool call_retries_lock(const struct call *call)
{
	return call->cause == CAUSE_BLOCKED && call->chain.count > 1 &&
	       call->chain.items[0].timeouts && !call->chain.items[1].was_asked;
}

/* CPython waits on a condition variable for nothing but its interpreter lock. */
bool takes_interpreter_lock(const struct stack *stack)
{
	static const struct pattern waits[] = { { "*pthread_cond_*wait*", true }, { 0 } };
	static const struct pattern pythons[] = { { "python[23]*", true },
						  { "libpython*", true },
						  { 0 } };

	for (size_t i = 0; stack && i + 1 < stack->count && frame_is_runtime(&stack->frames[i]);
	     i++)
		if (meaning_of(stack->frames[i].function, waits, false) &&
		    meaning_of(stack->frames[i + 1].module, pythons, false))
			return true;
	return false;
}

bool waits_for_address_space(const struct stack *kernel_stack)
{
	enum {
		OTHER,
		LOCKING,
		TAKER
	};
	static const struct pattern functions[] = {
		{ "*schedule*", LOCKING },
		{ "*rwsem*", LOCKING },
		{ "*rwbase*", LOCKING },
		{ "*rt_mutex*", LOCKING },
		{ "*down_read*", LOCKING },
		{ "*down_write*", LOCKING },
		{ "*mmap_*lock*", TAKER },
		{ "lock_mm_and_find_vma*", TAKER },
		{ "do_user_addr_fault*", TAKER },
		{ "*_page_fault", TAKER },
		{ "vm_mmap_pgoff*", TAKER },
		{ "*vm_munmap*", TAKER },
		{ "*sys_brk", TAKER },
		{ "*sys_mremap", TAKER },
		{ "do_mprotect_pkey*", TAKER },
		{ "*madvise*", TAKER },
		{ "*uprobe*", TAKER },
		{ 0 },
	};

	/* Any other lock is taken further in. */
	for (size_t i = 0; kernel_stack && i < kernel_stack->count; i++) {
		int role = meaning_of(kernel_stack->frames[i].function, functions, OTHER);

		if (role != LOCKING)
			return role == TAKER;
	}
	return false;
}

bool stack_is_in_fault(const struct stack *kernel_stack)
{
	static const struct pattern functions[] = { { "*_fault", true }, { 0 } };

	return has_frame(kernel_stack, functions);
}

bool stack_is_exiting(const struct stack *stack)
{
	static const struct pattern functions[] = {
		{ "exit", true },
		{ "*_exit", true },
		{ "*__call_tls_dtors", true },
		{ "__nptl_deallocate_tsd", true },
		{ 0 },
	};
	bool only_library = stack && !stack->truncated;

	for (size_t i = 0; stack && i < stack->count; i++) {
		const struct stack_frame *frame = &stack->frames[i];
		bool in_library = frame->module && !fnmatch("libc[.-]*", frame->module, 0);

		if (in_library && meaning_of(frame->function, functions, false))
			return true;
		only_library &= in_library;
	}
	return only_library;
}

bool call_waits_for_file_lock(const struct call *call)
{
	static const struct pattern syscalls[] = { { "flock*", true }, { "fcntl*", true }, { 0 } };

	return call->cause == CAUSE_BLOCKED && meaning_of(call->detail, syscalls, false);
}

enum wait_kind call_wait(const struct call *call)
{
	static const struct pattern syscalls[] = {
		{ GAP_PREEMPTED, WAIT_FOR_CORE },
		{ "*nanosleep*", WAIT_SLEEP },
		{ "futex*(LOCK_PI*)", WAIT_INHERITING_LOCK },
		{ "futex*(WAIT)", WAIT_LOCK },
		{ "futex*", WAIT_FOR_THREAD },
		{ "*(file)", WAIT_FILE },
		{ "*(directory)", WAIT_FILE },
		{ "write*(pipe)", WAIT_FOR_ROOM },
		{ "write*(socket)", WAIT_FOR_ROOM },
		{ "write*(tty)", WAIT_FOR_ROOM },
		{ "send*(socket)", WAIT_FOR_ROOM },
		{ "open*", WAIT_FILE },
		{ "*sync", WAIT_FILE },
		{ 0 },
	};
	enum wait_kind wait = meaning_of(call->detail, syscalls, WAIT_OTHER_SYSCALL);
	enum action action = stack_action(call->stack);

	if (!call->detail)
		return WAIT_NO_SYSCALL;
	if (call_waits_for_file_lock(call))
		return WAIT_LOCK;
	if (call->cause == CAUSE_BLOCKED && call_polled(call))
		return call_retries_lock(call) ? WAIT_LOCK : WAIT_FOR_THREAD;
	if (wait != WAIT_LOCK && wait != WAIT_FOR_THREAD)
		return wait;
	if (action == ACTION_MUTEX || action == ACTION_RWLOCK || action == ACTION_LIBC_LOCK ||
	    takes_interpreter_lock(call->stack) || call_retries_lock(call))
		return WAIT_LOCK;
	/* glibc uses a plain WAIT only for locks, but a program's own futex may be anything. */
	return action == ACTION_UNKNOWN && call->stack ? wait : WAIT_FOR_THREAD;
}

bool call_spins(const struct call *call)
{
	uint64_t yields = 0, samples = 0, spinning = 0;

	VEC_EACH(spot, &call->hot_spots) {
		samples += spot->count;
		spinning += spot->spinning;
	}
	VEC_EACH(span, &call->spans)
		yields += span->kind == SPAN_SYSCALL && span->start_ns >= call->start_ns &&
			  !text_compare(span->name, "sched_yield");
	return call->cause == CAUSE_CPU && (yields >= YIELDS_OF_A_LOOP || spinning > samples / 2 ||
					    stack_action(call->stack) == ACTION_SPIN);
}

enum culprit_kind call_culprit(const struct call *call)
{
	static const struct pattern ours[] = { { "cbtrace", CULPRIT_TRACER },
					       { "cbtrace-*", CULPRIT_TRACER },
					       { 0 } };
	static const struct pattern idle[] = { { "swapper*", CULPRIT_IDLE_CORE },
					       { "idle", CULPRIT_IDLE_CORE },
					       { 0 } };
	const struct thread_info *culprit = &call->culprit;

	if (!call->has_culprit || call->woken_by)
		return CULPRIT_NONE;
	/* A thread outside our pid namespace has no ids either. */
	if (!culprit->pid && !culprit->tid)
		return meaning_of(culprit->comm ?: "idle", idle, CULPRIT_THREAD);
	if (call->tracer_cause == TRACER_CAUSE_UNRECORDED)
		return meaning_of(culprit->comm, ours, CULPRIT_THREAD);
	return call->culprit_is_tracer ? CULPRIT_TRACER : CULPRIT_THREAD;
}

bool call_waited_for_tracer(const struct call *call)
{
	return call->tracer_cause > TRACER_CAUSE_WORK && call->episode_ns &&
	       call->tracer_ns >= call->episode_ns;
}

bool call_is_excused(const struct call *call)
{
	return call->cause != CAUSE_GAP && call->duration_ns > call->deadline_ns &&
	       call->duration_ns - call->deadline_ns <= call->tracer_ns;
}

/* A fork locks every mapping, so the call's own faults would have waited where our probe did. */
static bool would_have_waited(const struct call *call)
{
	static const struct pattern forks[] = { { "fork", true }, { "_Fork", true }, { 0 } };

	return call->tracer_cause == TRACER_CAUSE_TRAP && call->cause == CAUSE_BLOCKED &&
	       call->minor_faults && has_frame(call->culprit_stack, forks);
}

bool call_was_held_up(const struct call *call)
{
	if (would_have_waited(call))
		return false;
	/* A spin lasts as long with our work in it as without. */
	if (call->tracer_cause <= TRACER_CAUSE_WORK && call_spins(call))
		return false;
	return call_is_excused(call) || call->tracer_ns > call->duration_ns / 2 ||
	       (call->cause == CAUSE_BLOCKED && call_waited_for_tracer(call));
}

bool call_was_in_timer(const struct call *call)
{
	static const struct pattern timers[] = { { "timer", true },
						 { "irq *timer*", true },
						 { 0 } };

	return call->cause == CAUSE_IRQ && meaning_of(call->detail, timers, false);
}

enum interrupt_kind interrupt_kind(const char *name)
{
	static const struct pattern kinds[] = {
		{ "softirq*", INTERRUPT_SOFT },
		{ "call from another core", INTERRUPT_FROM_CORE },
		{ "irq/[0-9]*-*", INTERRUPT_THREAD },
		{ 0 },
	};

	return meaning_of(name, kinds, INTERRUPT_DEVICE);
}

/* Closer than any usual audio block comes: 2048 frames at 48 kHz are 2.4% from 24 a second. */
#define FRAME_RATE_TOLERANCE 0.005

/* 25 and 50 a second are left out, since voice has them too. */
bool is_frame_period(uint64_t period_ns)
{
	static const double rates[] = { 24, 30, 60, 120, 144 };

	for (size_t i = 0; i < ARRAY_LENGTH(rates); i++)
		if (fabs((double)period_ns * rates[i] / 1e9 - 1) < FRAME_RATE_TOLERANCE)
			return true;
	return false;
}

enum purpose name_purpose(const char *name)
{
	static const struct pattern names[] = {
		{ "*[Hh]otkey*", PURPOSE_HELPER },
		{ "*[Aa]udio*", PURPOSE_AUDIO },
		{ "*[Aa][Ll][Ss][Aa]*", PURPOSE_AUDIO },
		{ "*[Ss]ound*", PURPOSE_AUDIO },
		{ "*data-loop*", PURPOSE_AUDIO },
		{ "*[Vv]ideo*", PURPOSE_VIDEO },
		{ "*[Gg]raphics*", PURPOSE_VIDEO },
		{ "[Gg][Uu][Ii]", PURPOSE_HELPER },
		{ "[Gg][Uu][Ii][-_ T]*", PURPOSE_HELPER },
		{ "*[-_ ][Gg][Uu][Ii]", PURPOSE_HELPER },
		{ "[Uu][Ii]", PURPOSE_HELPER },
		{ "[Uu][Ii][-_ T]*", PURPOSE_HELPER },
		{ "*[-_ ][Uu][Ii]", PURPOSE_HELPER },
		{ "*[Ll]ogg[ei]*", PURPOSE_HELPER },
		{ "*[Ww]atchdog*", PURPOSE_HELPER },
		{ 0 },
	};

	return meaning_of(name, names, PURPOSE_UNKNOWN);
}

enum policy_class thread_policy(const struct thread_info *thread)
{
	static const struct pattern policies[] = { { "SCHED_FIFO", POLICY_REAL_TIME },
						   { "SCHED_RR", POLICY_REAL_TIME },
						   { "SCHED_DEADLINE", POLICY_DEADLINE },
						   { "*", POLICY_ORDINARY },
						   { 0 } };

	return meaning_of(thread ? thread->policy : NULL, policies, POLICY_UNKNOWN);
}

bool has_real_time_policy(const struct thread_info *thread)
{
	return thread_policy(thread) >= POLICY_REAL_TIME;
}

const char *machine_fact(const struct cbt_snapshot *snapshot, const char *name)
{
	VEC_EACH(fact, &snapshot->machine)
		if (!text_compare(fact->name, name))
			return fact->value;
	return NULL;
}

enum throttler machine_throttler(const struct cbt_snapshot *snapshot)
{
	const char *setting = machine_fact(snapshot, "fair_server");
	const char *kernel = machine_fact(snapshot, "kernel");

	if (setting)
		return strcmp(setting, "off") != 0 ? THROTTLER_FAIR_SERVER : THROTTLER_CGROUP;
	if (!kernel)
		return THROTTLER_UNKNOWN;
	/* Older files do not have the setting, which is on by default. */
	return strverscmp(kernel, "6.12") >= 0 ? THROTTLER_FAIR_SERVER : THROTTLER_RT_LIMIT;
}

bool machine_preempts_kernel(const struct cbt_snapshot *snapshot)
{
	static const struct pattern modes[] = {
		{ "full", true }, { "lazy", true }, { "rt", true }, { 0 }
	};

	return meaning_of(machine_fact(snapshot, "preempt"), modes, false) ||
	       !text_compare(machine_fact(snapshot, "preempt_rt"), "1");
}

bool call_waited_for(const struct call *call, int tid)
{
	VEC_EACH(link, &call->chain)
		if (link->thread.tid == tid)
			return true;
	return call->has_culprit && call->culprit.tid == tid;
}
