/*
 * Time that the machine took from a thread. The kernel often learns of it only after the call is
 * over, so each incident is a record of its own, which user space matches with calls by time.
 * The scheduler's programs call the incidents_ functions, which take a task and so cannot be
 * global.
 */
#ifndef BPF_SCHED_INCIDENTS_H
#define BPF_SCHED_INCIDENTS_H

#include "sched/sched.h"
#include "streams/streams.h"

#define NOTABLE_NS 200000
#define CGROUP_LEVELS 8

/* The thread lost all the time from START to END. */
int send_lost_time(struct thread *thread, enum incident_type type, __u64 start, __u64 end);
/* IDS has the pid above the tid. */
int send_stop(__u64 ids, __u32 tgid, enum incident_type type, __u64 since, __u64 now);
/* Of a thread that nothing follows, and that a signal had stopped. A call may have waited for it.
 */
int send_bystanders_stop(__u64 ids, __u32 tgid, __u64 now);
int send_demotion(struct thread *thread, __u64 now);
/* Sends what the hypervisor has taken from this core since the last look. */
int look_for_steal(__u64 now);
/* Sends the delay of the timer that is waking the thread, if one is. */
int look_at_timer(struct thread *thread, __u64 now);
/* The current thread is about to set the policy of the thread with that id, or for 0 its own. */
int note_policy_call(__u32 id);
/* The current thread is exiting, and so is its process. */
int note_process_end(void);

/* To be filled in further, and submitted; NULL if the ring is full. It is of the current thread. */
static __always_inline struct incident_record *begin_incident(enum incident_type type, __u64 start,
							      __u64 end)
{
	struct incident_record *record = RESERVE(incident);

	if (!record)
		return NULL;
	record->incident = (struct incident_facts){ .start = start,
						    .end = end,
						    .lost = end - start,
						    .type = type,
						    .cpu = bpf_get_smp_processor_id() };
	return record;
}

static __always_inline struct incident_record *
begin_incident_of(struct thread *thread, enum incident_type type, __u64 start, __u64 end)
{
	struct incident_record *record = begin_incident(type, start, end);

	if (record) {
		record->header.pid = thread->pid;
		record->header.tid = thread->tid;
	}
	return record;
}

/* NULL where the kernel has no groups, through which alone a task leads to its core. */
static __always_inline struct rq *run_queue_of(struct task_struct *task)
{
	return bpf_core_field_exists(task->se.cfs_rq) ? task->se.cfs_rq->rq : NULL;
}

static __always_inline bool has_quotas(void)
{
	return bpf_core_field_exists(((struct task_group *)0)->cfs_bandwidth.throttled_time);
}

/* For how long the quotas above the task have been used up so far, summed over the cores. */
static __always_inline __u64 time_over_quota(struct task_struct *task)
{
	struct task_group *group;
	__u64 sum = 0;

	if (!has_quotas())
		return 0;
	group = task->sched_task_group;
	for (int i = 0; i < CGROUP_LEVELS && group; i++, group = group->parent)
		sum += group->cfs_bandwidth.throttled_time;
	return sum;
}

/* Some of the time from SINCE until NOW was over quota: that before the quota's latest refill. */
static __noinline __attribute__((unused)) int send_quota(struct task_struct *task, __u64 since,
							 __u64 now, __u64 at_most)
{
	struct incident_record *record;
	struct task_group *group;
	__u64 refill;

	if (!has_quotas())
		return 0;
	group = task->sched_task_group;
	for (int i = 0; i < CGROUP_LEVELS && group; i++, group = group->parent)
		if (group->cfs_bandwidth.throttled_time && group->cfs_bandwidth.quota != ~0ULL)
			break;
	if (!group)
		return 0;
	refill = group->cfs_bandwidth.period_timer.node.expires - group->cfs_bandwidth.period;
	if (refill <= since || refill > now)
		refill = now;
	record = begin_incident(SAW_CPU_QUOTA, since, refill);
	if (!record)
		return 0;
	record->header.pid = visible_pid(task);
	record->header.tid = visible_tid(task);
	if (record->incident.lost > at_most)
		record->incident.lost = at_most;
	record->incident.limit = group->cfs_bandwidth.quota;
	record->incident.period = group->cfs_bandwidth.period;
	bpf_probe_read_kernel_str(record->incident.group, sizeof(record->incident.group),
				  group->css.cgroup->kn->name);
	submit(&record->header, WHEN_CONVENIENT);
	return 0;
}

/* NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): libbpf's macro covers each size */

/* The limit, if any, that keeps a real-time task off the core that HOLDER has. */
static __always_inline __u8 limit_on(struct task_struct *task, struct task_struct *holder)
{
	struct rq *queue = run_queue_of(task);

	/* NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): libbpf's macro covers each size */
	if (task->policy == SCHED_DEADLINE && BPF_CORE_READ_BITFIELD(task, dl.dl_throttled))
		return BPF_CORE_READ_BITFIELD(task, dl.dl_yielded) ? YIELDED_RUNTIME
								   : SAW_DEADLINE_RUNTIME;
	/* NOLINTEND(clang-analyzer-core.uninitialized.Assign) */
	if (bpf_core_field_exists(holder->dl_server) && holder && holder->dl_server)
		return SAW_FAIR_SERVER;
	if (bpf_core_field_exists(task->rt.rt_rq) && task->rt.rt_rq->rt_throttled)
		return SAW_RT_LIMIT;
	if (bpf_core_field_exists(queue->rt.rt_throttled) && queue && queue->rt.rt_throttled)
		return SAW_RT_LIMIT;
	return NO_LIMIT;
}

static __always_inline void incidents_switch_out(struct thread *thread, struct task_struct *task,
						 struct task_struct *next, bool sleeps, __u64 now)
{
	struct incident_state *own = &thread->incidents;
	bool real_time = task->prio < MAX_RT_PRIO;

	own->ready_at = sleeps ? 0 : now;
	own->limit = real_time && !sleeps ? limit_on(task, next) : NO_LIMIT;
	own->over_quota = time_over_quota(task);
	look_for_steal(now);
}

/* INCIDENT_TYPES if the task is not stopped. */
static __always_inline enum incident_type kind_of_stop(struct task_struct *task)
{
	__u32 state = task->__state;

	if (state & TASK_STOPPED_BIT)
		return SAW_STOP;
	if (state & TASK_TRACED_BIT)
		return SAW_DEBUGGER;
	/* NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): libbpf's macro covers each size */
	if (state & TASK_FROZEN ||
	    (bpf_core_field_exists(task->frozen) && BPF_CORE_READ_BITFIELD(task, frozen)))
		return SAW_FREEZER;
	/* NOLINTEND(clang-analyzer-core.uninitialized.Assign) */
	return INCIDENT_TYPES;
}

/* For a thread that is not traced. Its stop began when its process last fell asleep. */
static __always_inline void feeder_waking(struct task_struct *task, __u64 now)
{
	struct feeder *feeder = find_feeder(task->tgid);
	enum incident_type stop = feeder ? kind_of_stop(task) : INCIDENT_TYPES;
	__u64 since;

	if (!feeder || stop == INCIDENT_TYPES)
		return;
	since = feeder->slept_at;
	if (since && since < feeder->seen_at + FEEDER_MEMORY_NS && since + NOTABLE_NS < now)
		send_stop(visible_ids(task), task->tgid, stop, since, now);
}

/* The older freezer changes the state of a sleeper in place, so only its wake-up shows it. */
static __noinline __attribute__((unused)) int
incidents_waking(struct thread *thread, struct task_struct *task, bool by_interrupt, __u64 now)
{
	struct task_struct *waker = bpf_get_current_task_btf();
	struct incident_state *own = &thread->incidents;
	__u64 since = thread->off_since, over_quota = time_over_quota(task);
	struct rq *queue = run_queue_of(task);
	enum incident_type stop = kind_of_stop(task);

	look_for_steal(now);
	if (since && now - since > NOTABLE_NS && !thread->slept_in_hold) {
		if (stop != INCIDENT_TYPES)
			send_stop((__u64)thread->pid << 32 | thread->tid, thread->tgid, stop, since,
				  now);
		else if (by_interrupt)
			look_at_timer(thread, now);
		else if (over_quota > own->over_quota && waker->tgid == thread->tgid)
			send_quota(waker, since, now, over_quota - own->over_quota);
	}
	own->ready_at = now;
	own->over_quota = over_quota;
	own->limit =
		task->prio < MAX_RT_PRIO ? limit_on(task, queue ? queue->curr : NULL) : NO_LIMIT;
	return 0;
}

/* NOLINTEND(clang-analyzer-core.uninitialized.Assign) */

/* Nothing clears the flag, so it is sent when it rises, and after each late call. */
static __always_inline void look_for_denormals(struct thread *thread, struct task_struct *task)
{
	struct incident_state *own = &thread->incidents;
	bool had = own->has_denormals, known = own->ran_at > control.enabled_at;

	if (had && (thread->last_late_end < own->ran_at || thread->last_late_ns < NOTABLE_NS))
		return;
	own->has_denormals = computed_with_denormals(task);
	if (own->has_denormals)
		send_lost_time(thread, known && !had ? SAW_FIRST_DENORMALS : SAW_DENORMALS,
			       known ? own->ran_at : control.enabled_at, thread->off_since);
}

static __always_inline bool is_real_time_policy(__u32 policy)
{
	return policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE;
}

/* The current thread, which is leaving, has had the core since HELD_SINCE. */
static __noinline __attribute__((unused)) int
incidents_switch_in(struct thread *thread, struct task_struct *task, __u64 held_since, __u64 now)
{
	struct incident_state *own = &thread->incidents;
	__u64 ready = own->ready_at, queued = own->moved_at > ready ? own->moved_at : ready;

	look_for_steal(now);
	if (ready > control.enabled_at && now - ready > NOTABLE_NS) {
		__u64 over_quota = task->prio < MAX_RT_PRIO ? 0 : time_over_quota(task);

		if (own->limit == SAW_DEADLINE_RUNTIME) {
			own->runtime = task->dl.dl_runtime;
			own->period = task->dl.dl_period;
		}
		if (own->limit != NO_LIMIT) {
			if (own->limit != YIELDED_RUNTIME)
				send_lost_time(thread, own->limit, ready, now);
		} else if (over_quota > own->over_quota) {
			send_quota(task, ready, now, over_quota - own->over_quota);
		} else if (!current_tid() && thread->asleep && held_since <= queued &&
			   now - queued > NOTABLE_NS) {
			send_lost_time(thread, SAW_IDLE_EXIT, queued, now);
		}
	}
	own->ready_at = 0;
	if (is_real_time_policy(own->policy) && !is_real_time_policy(task->policy))
		send_demotion(thread, now);
	own->policy = task->policy;
	own->priority = task->rt_priority;
	if (thread->off_since)
		look_for_denormals(thread, task);
	own->ran_at = now;
	return 0;
}

#endif
