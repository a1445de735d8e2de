/* Each thread adds up its own time, and sends it ten times a second while it is active. */
#include "sched/activity.h"

#define REPORT_NS 100000000
#define SAMPLE_SPACING_NS 4000000 /* whatever --sample asks for */
/* One long sleep elsewhere must not displace the main wait, since it may be a stall. */
#define MOST_CREDIT_NS 1000000000
#define MOST_CREDIT_A_SLEEP_NS 50000000
#define SHORTEST_STALL_NS 20000000
#define SHORTEST_JOB_NS 4000000
#define ROUNDS_OF_A_RHYTHM 4
#define PAUSE_NS 2000000000

struct activity {
	struct activity_counts counts; /* not yet sent */
	struct absence absence;	       /* so far; it has no start while the thread is in its wait */
	__u64 counted_from, since, woken_at, sampled_at;
	__u64 wait, main_wait, credit; /* the first is 0 unless it sleeps willingly */
	__u64 round_start, last_round, usual_round;
	__u64 waker_deadline, patience; /* of the latest wake-up, and of this round's */
	__u64 futex;			/* of its main wait, or 0 */
	__u32 futex_value;		/* that it slept on */
	__u32 session, waker, streak, syscall;
	bool asleep;
};

MAP(activities, HASH, __u32, struct activity, MAX_ACTIVITIES, 0);

static struct activity blank_activity;

static __always_inline struct activity *find_activity(__u32 tid)
{
	return bpf_map_lookup_elem(&activities, &tid);
}

static __always_inline struct activity *own_activity(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 tid = task->pid;
	struct activity *activity = find_activity(tid);

	if (activity || task->flags & PF_EXITING || !traced_process(task->tgid))
		return activity;
	bpf_map_update_elem(&activities, &tid, &blank_activity, BPF_NOEXIST);
	return find_activity(tid);
}

GLOBAL int send_activity(struct activity *activity)
{
	struct activity_record *record;

	if (!activity)
		return 0;
	record = RESERVE(activity);
	if (!record)
		return 0; /* the counts wait for the next time */
	activity->counts.ns = activity->since - activity->counted_from;
	record->counts = activity->counts;
	identify(&record->who, bpf_get_current_task_btf());
	submit(&record->header, WHEN_CONVENIENT);
	activity->counts = (struct activity_counts){ 0 };
	activity->counted_from = activity->since;
	return 0;
}

/* Counts the current thread's run up to NOW. */
GLOBAL int count_run(struct activity *activity, __u64 now)
{
	if (!activity)
		return 0;
	if (activity->session != control.session) {
		activity->session = control.session;
		activity->counts = (struct activity_counts){ 0 };
		activity->counted_from = activity->since = now;
		activity->absence.start = activity->round_start = 0;
	}
	activity->counts.cpu_ns += now - activity->since;
	activity->absence.cpu_ns += now - activity->since;
	activity->since = now;
	if (now - activity->counted_from >= REPORT_NS)
		send_activity(activity);
	return 0;
}

/* Workers move between the semaphores of their pool, so futexes differ only by how they are used.
 */
static __always_inline __u64 wait_of(const struct pt_regs *regs)
{
	return SYSCALL_NUMBER(regs) == NR_FUTEX ? REGISTER_IP(regs)
						: REGISTER_IP(regs) + REGISTER_SP(regs);
}

static __always_inline bool breaks_rhythm(const struct activity *activity, __u64 ns)
{
	return activity->usual_round && ns > SHORTEST_STALL_NS && ns > 3 * activity->usual_round;
}

static __always_inline bool is_stalled(const struct activity *activity, __u64 now)
{
	return activity->absence.start && breaks_rhythm(activity, now - activity->absence.start) &&
	       now - activity->absence.start < PAUSE_NS;
}

/* A thread with no rhythm cannot be late, but a callback may spin until its job is done. */
static __always_inline bool was_away_long(const struct activity *activity, __u64 ns)
{
	if (activity->patience && ns > activity->patience)
		return true;
	if (!activity->usual_round)
		return activity->absence.cpu_ns > SHORTEST_JOB_NS;
	return breaks_rhythm(activity, ns);
}

static __always_inline void end_absence(struct activity *activity, __u64 now)
{
	struct absence *absence = &activity->absence;
	struct absence_record *record;

	absence->ns = now - absence->start;
	record = absence->start && was_away_long(activity, absence->ns) ? RESERVE(absence) : NULL;
	if (record) {
		record->absence = *absence;
		record->thread = current_tid();
		identify(&record->who, bpf_get_current_task_btf());
		submit(&record->header, WHEN_CONVENIENT);
	}
	absence->start = 0;
}

GLOBAL int activity_switch_out(__u32 task_state, __u64 now)
{
	struct activity *activity = own_activity();
	struct pt_regs *regs = user_registers();

	if (!activity)
		return 0;
	count_run(activity, now);
	activity->asleep = task_state != 0;
	activity->wait = task_state & TASK_INTERRUPTIBLE ? wait_of(regs) : 0;
	activity->syscall = SYSCALL_NUMBER(regs) + 1;
	if (!activity->wait || activity->wait != activity->main_wait)
		return 0;
	end_absence(activity, now);
	activity->futex = SYSCALL_NUMBER(regs) == NR_FUTEX ? SYSCALL_ARG0(regs) : 0;
	activity->futex_value = SYSCALL_ARG2(regs);
	return 0;
}

/* A semaphore's futex word counts the posts that nobody has taken yet. */
GLOBAL int activity_count_requests(void)
{
	struct activity *activity = find_activity(current_tid());
	__u64 now = bpf_ktime_get_ns();
	__u32 word;

	if (!activity || !activity->futex || !is_stalled(activity, now) ||
	    bpf_probe_read_user(&word, sizeof(word), (void *)activity->futex) ||
	    word - activity->futex_value < activity->absence.requests)
		return 0;
	activity->absence.requests = word - activity->futex_value;
	activity->absence.requests_due = (now - activity->absence.start) / activity->usual_round;
	return 0;
}

GLOBAL int activity_woken(__u32 tid, __u32 waker, __u64 now)
{
	struct activity *activity = find_activity(tid);
	struct thread *caller;

	if (!activity)
		return 0;
	caller = waker ? traced_thread(current_tid()) : NULL;
	activity->woken_at = now;
	activity->waker = waker;
	activity->waker_deadline = caller ? caller->pace.deadline : 0;
	return is_stalled(activity, now) && now - activity->since > SHORTEST_STALL_NS;
}

/* A vote in which each sleep weighs its length. */
static __always_inline bool is_main_wait(struct activity *activity, __u64 slept)
{
	__u64 weight = slept < MOST_CREDIT_A_SLEEP_NS ? slept : MOST_CREDIT_A_SLEEP_NS;

	if (activity->wait == activity->main_wait) {
		if (activity->credit < MOST_CREDIT_NS)
			activity->credit += weight;
		return true;
	}
	if (activity->credit > weight) {
		activity->credit -= weight;
		return false;
	}
	activity->main_wait = activity->wait;
	activity->credit = weight;
	activity->round_start = activity->usual_round = 0;
	return true;
}

GLOBAL int begin_round(struct activity *activity, __u64 at)
{
	struct activity_counts *counts;
	__u64 round, last;

	if (!activity)
		return 0;
	counts = &activity->counts;
	round = activity->round_start ? at - activity->round_start : 0;
	last = activity->last_round;
	activity->streak = round * 4 > last * 3 && round * 3 < last * 4 ? activity->streak + 1 : 0;
	if (activity->streak) {
		counts->steady_rounds++;
		counts->steady_ns += round;
	}
	if (activity->streak >= ROUNDS_OF_A_RHYTHM)
		activity->usual_round = round;
	if (counts->waker == activity->waker) {
		counts->wakes++;
	} else if (counts->wakes * 2 <= counts->rounds) {
		counts->waker = activity->waker;
		counts->wakes = 1;
	}
	counts->rounds++;
	counts->main_wait = activity->syscall;
	activity->round_start = at;
	activity->last_round = round;
	activity->patience = activity->waker_deadline * 3 / 4;
	activity->absence = (struct absence){ .start = at, .waker = activity->waker };
	return 0;
}

/* Two sleeps in one function are one wait to us, so only its length tells that of a stall. */
static __always_inline bool overslept(const struct activity *activity, __u64 slept)
{
	return activity->wait == activity->main_wait &&
	       activity->syscall == NR_CLOCK_NANOSLEEP + 1 &&
	       activity->streak >= ROUNDS_OF_A_RHYTHM && breaks_rhythm(activity, slept) &&
	       slept < PAUSE_NS;
}

GLOBAL int activity_switch_in(__u32 tid, __u64 now)
{
	struct activity *activity = find_activity(tid);
	__u64 ready, left_at;

	if (!activity || activity->session != control.session)
		return 0;
	ready = left_at = activity->since;
	/* A wake-up can be traced just before the switch that it undoes. */
	if (activity->asleep && activity->woken_at > ready)
		ready = activity->woken_at < now ? activity->woken_at : now;
	if (overslept(activity, ready - left_at)) {
		activity->absence.start = activity->round_start;
		activity->streak = 0;
	} else if (activity->wait && is_main_wait(activity, ready - left_at)) {
		begin_round(activity, ready);
	}
	activity->counts.ready_ns += now - ready;
	activity->absence.ready_ns += now - ready;
	activity->absence.resumed_at = activity->since = now;
	return is_stalled(activity, now) && now - left_at > SHORTEST_STALL_NS;
}

GLOBAL int activity_sample(void)
{
	struct activity *activity = control.enabled ? own_activity() : NULL;
	struct thread_sample_record *record;
	__u64 now = bpf_ktime_get_ns();

	if (!activity || now - activity->sampled_at < SAMPLE_SPACING_NS || in_probe_step())
		return 0;
	activity->sampled_at = now;
	count_run(activity, now); /* a thread that has a core to itself is never switched */
	activity_count_requests();
	record = RESERVE(thread_sample);
	if (!record)
		return 0;
	record->address = REGISTER_IP(user_registers());
	submit(&record->header, WHEN_CONVENIENT);
	return 0;
}

GLOBAL int activity_exit(void)
{
	__u32 tid = current_tid();
	struct activity *activity = find_activity(tid);

	if (!activity)
		return 0;
	/* Programs that start a thread for each small job would fill the ring. */
	if (control.enabled && activity->session == control.session &&
	    activity->counts.cpu_ns > REPORT_NS / 10)
		send_activity(activity);
	bpf_map_delete_elem(&activities, &tid);
	return 0;
}

GLOBAL __u32 activity_last_waker(void)
{
	struct activity *activity = own_activity();

	return activity ? activity->waker : 0;
}
