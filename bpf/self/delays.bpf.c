#include "self/delays.h"

#include "calls/calls.h"
#include "sched/holds.h"

#define NOTABLE_DELAY_NS 50000
#define BRIEF_NS 200000

struct probed_offsets probed_offsets = { 0 };

static __always_inline bool is_probed(__u64 address)
{
	return AT(probed_offsets.taken, address) && has_breakpoint(address);
}

/* The kernel looks a probe up under the address space's lock, and maps a page to step in. */
GLOBAL int is_in_probe_trap(struct thread *thread)
{
	struct pt_regs *regs = user_registers();
	int number = SYSCALL_NUMBER(regs);

	if (number >= 0)
		return IS_PROBE_SYSCALL(number);
	if (!thread || thread->fault.start)
		return false;
	return in_probe_step() || is_probed(REGISTER_IP(regs)) ||
	       is_probed(REGISTER_IP(regs) - BREAKPOINT_ADVANCE);
}

/* Where cycles remain to be timed, little is lost with the probes. */
static __always_inline __u64 longest_bearable_stall(struct thread *thread)
{
	if (thread->choice.calling != CALLING_NONE)
		return thread->pace.deadline ? thread->pace.deadline / 4 : 1000000;
	return thread->pace.deadline ? thread->pace.deadline : 20000000;
}

static __always_inline void send_stall(struct thread *thread, __u64 ns)
{
	struct trap_stall_record *record = RESERVE(trap_stall);

	if (!record)
		return;
	/* It is not the current thread yet. */
	record->header.pid = thread->pid;
	record->header.tid = thread->tid;
	record->ns = ns;
	submit(&record->header, AT_ONCE);
}

static __always_inline bool is_ours(const struct who *who)
{
	return who->pid == settings.own_pid ||
	       (settings.holds && who->pid && who->pid == holds.catchers);
}

/* A brief run is not kept among the core's holders. */
static __always_inline bool we_cut_in(const struct thread *thread, __u64 ns)
{
	return !thread->asleep && ns <= BRIEF_NS && thread->off.culprit.known &&
	       is_ours(&thread->off.culprit);
}

GLOBAL __u64 time_we_held(struct cpu *cpu, __u64 since)
{
	__u64 ns = 0;

	for (int i = 0; cpu && i < HOLDERS; i++) {
		struct holder *holder = &cpu->holders[i];

		if (is_ours(&holder->who) && holder->end > since)
			ns += holder->end - (holder->start > since ? holder->start : since);
	}
	return ns;
}

GLOBAL __u64 charge_wait(struct thread *thread, struct cpu *cpu, __u64 ready, __u64 now)
{
	enum tracer_cause cause = TRACER_CORE;
	__u64 ns;

	if (!thread)
		return 0;
	/* A wait for the target's own sake, as on a pipe, can be interrupted. */
	if (thread->slept_in_hold)
		cause = TRACER_HOLD;
	else if (thread->asleep && !thread->slept_willingly && ready != now &&
		 thread->waker.known && is_ours(&thread->waker))
		cause = TRACER_LOCK;
	else if (thread->slept_in_trap)
		cause = TRACER_TRAP;
	if (cause == TRACER_CORE) {
		ns = we_cut_in(thread, now - ready) ? now - ready : time_we_held(cpu, ready);
		ns = thread->off.throttled ? 0 : ns;
		thread->usage.tracer_switches += !thread->asleep && ns > (now - ready) / 2;
	} else {
		ns = now - thread->off_since;
		thread->usage.tracer_switches++;
		thread->usage.sleeps--; /* the syscall or fault around it did not block of itself */
	}
	if (cause == TRACER_TRAP && ready - thread->off_since > longest_bearable_stall(thread))
		send_stall(thread, ready - thread->off_since);
	charge_tracer(thread, ns);
	thread->usage.tracer_offcpu += ns;
	if (ns > thread->held_up.ns)
		thread->held_up = (struct held_up){ ns, cause };
	return ns;
}

GLOBAL int send_delay(struct thread *thread, struct frame *frame, __u64 ns, __u64 wakeup_ns,
		      bool made_late)
{
	const struct usage *before, *after;
	struct delay_record *record;
	__u64 within, earlier = 0;

	if (!thread || !frame)
		return 0;
	before = &frame->usage;
	after = &thread->at_close;
	within = after->tracer - before->tracer;
	if (frame->flags & FRAME_ROOT) {
		earlier = before->tracer - thread->tracer_at_last_call;
		/* A late call puts the next one off. */
		thread->tracer_at_last_call = made_late ? before->tracer : after->tracer;
		thread->held_up.ns = made_late ? thread->held_up.ns : 0;
	}
	if (within + earlier < NOTABLE_DELAY_NS && !made_late &&
	    after->tracer_switches == before->tracer_switches)
		return 0;
	record = RESERVE(delay);
	if (!record)
		return 0;
	record->node = frame->node;
	record->made_late = made_late;
	record->measured[HIST_DURATION] = ns;
	record->ours[HIST_DURATION] = within;
	record->measured[HIST_ONCPU] = ns - (after->offcpu - before->offcpu);
	record->ours[HIST_ONCPU] = within - (after->tracer_offcpu - before->tracer_offcpu);
	record->measured[HIST_OFFCPU] = after->switches - before->switches;
	record->ours[HIST_OFFCPU] = after->tracer_switches - before->tracer_switches;
	record->measured[HIST_INTERVAL] = frame->interval;
	record->ours[HIST_INTERVAL] = earlier;
	record->measured[HIST_WAKEUP] = wakeup_ns;
	record->ours[HIST_WAKEUP] = thread->call_wake.tracer;
	submit(&record->header, WHEN_CONVENIENT);
	return 0;
}
