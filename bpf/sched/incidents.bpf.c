/* Stolen time, late timers and lost policies. */
#include "sched/incidents.h"

#include <bpf/bpf_tracing.h>

#define STEALS_PER_SECOND 100 /* for each core */
#define TICK_NS 4000000	      /* as most kernels have it */
/* From a timer's expiry to the wake-up that it makes. */
#define TIMER_HANDLER_NS 100000
/* A policy is set a little after its syscall begins. */
#define POLICY_CALL_NS 100000000

struct core {
	__u64 looked_at, steal, queue_clock, queue_clock_at; /* the last look, and what it found */
	__u64 timer_due, timer_fired;			     /* the latest timer's */
	__u64 tick_fired;
	__u64 burst_began, burst_handler; /* of the timers that have run back to back */
	struct quota steals;
} __attribute__((aligned(64)));

static struct core cores[MAX_CPUS];

GLOBAL int send_lost_time(struct thread *thread, enum incident_type type, __u64 start, __u64 end)
{
	struct incident_record *record =
		thread ? begin_incident_of(thread, type, start, end) : NULL;

	if (!record)
		return 0;
	if (type == SAW_DEADLINE_RUNTIME) {
		record->incident.limit = thread->incidents.runtime;
		record->incident.period = thread->incidents.period;
	} else if (type == SAW_DENORMALS || type == SAW_FIRST_DENORMALS) {
		record->incident.lost = 0;
	}
	submit(&record->header, WHEN_CONVENIENT);
	return 0;
}

/* The scheduler brings its count up to date with its clock: at each tick, switch and wake-up. */
GLOBAL int look_for_steal(__u64 now)
{
	struct rq *queue = run_queue_of(bpf_get_current_task_btf());
	struct core *core = &AT(cores, bpf_get_smp_processor_id());
	__u64 from = core->queue_clock_at, steal, stolen, until;
	struct incident_record *record;

	if (!bpf_core_field_exists(queue->prev_steal_time) || !queue)
		return 0;
	steal = bpf_core_field_exists(queue->prev_steal_time_rq) ? queue->prev_steal_time_rq
								 : queue->prev_steal_time;
	stolen = steal - core->steal;
	until = from + (queue->clock - core->queue_clock);
	/* That clock drifts against ours, but if it has moved, it did so since the last look. */
	if (until != from && until < core->looked_at)
		until = core->looked_at;
	core->queue_clock_at = until < now ? until : now;
	core->queue_clock = queue->clock;
	core->steal = steal;
	core->looked_at = now;
	if (stolen < NOTABLE_NS || from < control.enabled_at || from >= now ||
	    !take_quota(&core->steals, STEALS_PER_SECOND))
		return 0;
	/* There only the tick counts it. */
	if (!bpf_core_field_exists(queue->prev_steal_time_rq))
		from -= TICK_NS;
	record = begin_incident(SAW_STEAL, from, now);
	if (!record)
		return 0;
	if (record->incident.lost > stolen)
		record->incident.lost = stolen;
	submit(&record->header, WHEN_CONVENIENT);
	return 0;
}

/* Sends the burst of timers that has ended, if it was long. */
static __always_inline void send_burst(struct core *core)
{
	static const char symbol[] = "%ps";
	struct incident_record *record;
	__u64 handler = core->burst_handler;

	core->burst_handler = 0;
	if (!handler || !take_quota(&core->steals, STEALS_PER_SECOND))
		return;
	record = begin_incident(SAW_TIMER_BURST, core->burst_began, core->timer_fired);
	if (!record)
		return;
	bpf_snprintf(record->incident.group, sizeof(record->incident.group), symbol, &handler,
		     sizeof(handler));
	submit(&record->header, WHEN_CONVENIENT);
}

/* A timer that was due when the one before it ran had to wait for that one. */
static __always_inline void follow_burst(struct core *core, struct hrtimer *timer, __u64 now)
{
	if (core->timer_due > core->timer_fired || now - core->timer_fired > NOTABLE_NS) {
		send_burst(core);
		core->burst_began = now;
	} else if (!core->burst_handler && now - core->burst_began > 2 * NOTABLE_NS) {
		bpf_core_read(&core->burst_handler, sizeof(core->burst_handler), &timer->function);
	}
}

/*
 * A host does not count all that it takes, such as the time of its own page faults. But meanwhile
 * the kernel's own timers, which are never set for the past, do not fire. With PREEMPT_RT a
 * thread's timers are of that kind too.
 */
static __always_inline void look_at_tick(struct core *core, struct hrtimer *timer, __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 before = core->tick_fired, due = core->timer_due;
	struct incident_record *record;

	if (bpf_core_field_exists(task->softirq_disable_cnt) || !timer->is_hard)
		return;
	core->tick_fired = now;
	now = core->burst_began;
	/* NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): libbpf's macro covers each size */
	if (due + NOTABLE_NS > now || due < before || before < control.enabled_at || !task->pid ||
	    !core->steal || !BPF_CORE_READ_BITFIELD(timer->base->cpu_base, hres_active) ||
	    !take_quota(&core->steals, STEALS_PER_SECOND))
		return;
	/* NOLINTEND(clang-analyzer-core.uninitialized.Assign) */
	record =
		begin_incident(SAW_LATE_TICK, before + TICK_NS < due ? due - TICK_NS : before, now);
	if (!record)
		return;
	record->incident.lost = now - due;
	submit(&record->header, WHEN_CONVENIENT);
}

/* Whom a timer wakes is not known yet. A soft one waits for a thread, so its delay says nothing. */
SEC("tp_btf/hrtimer_expire_entry")
int BPF_PROG(on_timer, struct hrtimer *timer)
{
	struct core *core = &AT(cores, bpf_get_smp_processor_id());
	__u64 now;

	if (!control.enabled)
		return 0;
	now = bpf_ktime_get_ns();
	core->timer_due = timer->is_soft ? now : timer->node.expires - timer->base->offset;
	follow_burst(core, timer, now);
	core->timer_fired = now;
	look_at_tick(core, timer, now);
	return look_for_steal(now);
}

GLOBAL int look_at_timer(struct thread *thread, __u64 now)
{
	struct core *core = &AT(cores, bpf_get_smp_processor_id());
	__u64 due = core->timer_due;

	if (!thread || now - core->timer_fired > TIMER_HANDLER_NS)
		return 0;
	/* It may have been set for a time that had passed. */
	if (due < thread->off_since)
		due = thread->off_since;
	if (due + NOTABLE_NS < core->burst_began)
		send_lost_time(thread, SAW_LATE_TIMER, due, core->burst_began);
	return 0;
}

/* A thread that an idle core has only just pulled over did not wait for that core. */
SEC("tp_btf/sched_migrate_task")
int BPF_PROG(on_migration, struct task_struct *task)
{
	struct thread *thread = traced_thread(task->pid);

	if (thread)
		thread->incidents.moved_at = bpf_ktime_get_ns();
	return 0;
}

GLOBAL int note_policy_call(__u32 id)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread;

	/* In a pid namespace, the id is not the one that we go by. */
	if (id && task->thread_pid->level)
		return 0;
	thread = traced_thread(id ?: task->pid);
	if (thread) {
		identify(&thread->incidents.policy_setter, task);
		thread->incidents.policy_set_at = bpf_ktime_get_ns();
	}
	return 0;
}

GLOBAL int send_demotion(struct thread *thread, __u64 now)
{
	struct incident_record *record;
	struct incident_state *own;
	bool seen;

	if (!thread)
		return 0;
	own = &thread->incidents;
	seen = own->policy_set_at + POLICY_CALL_NS > own->ran_at;
	if (seen)
		now = own->policy_set_at;
	record = begin_incident_of(thread, SAW_DEMOTION, now, now);
	if (!record)
		return 0;
	record->incident.policy = own->policy;
	record->incident.priority = own->priority;
	if (seen)
		record->incident.by = own->policy_setter;
	submit(&record->header, WHEN_CONVENIENT);
	return 0;
}
