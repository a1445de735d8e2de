/* A timer states its period as an interval, or as equal steps between absolute times. */
#include "audit/audit.h"

#define ENOUGH_EQUAL_STEPS 3
#define MOST_ODD_STEPS 16
#define ENOUGH_RIVALS 3
#define TICKS_OF_A_PAUSE 3
#define MOST_POSIX_TIMERS 16
#define MOST_LATENESS_NS 10000000000

enum {
	SOURCE_SLEEPS = 1,
	SOURCE_SIGNALS
};

/* A thread may serve several timers. It keeps one for as long as that ticks about as often. */
static __always_inline bool accept_source(struct thread_timer *timer, __u64 source)
{
	if (timer->source != source) {
		if (timer->source && ++timer->rivals < ENOUGH_RIVALS)
			return false;
		*timer = (struct thread_timer){ .source = source, .ticks = timer->ticks };
	}
	timer->rivals = 0;
	timer->ticks++;
	return true;
}

static __always_inline int take_interval(struct thread_timer *timer, __u64 source, __u64 interval)
{
	if (interval && accept_source(timer, source)) {
		timer->period = timer->stride = interval;
		timer->equal_steps = ENOUGH_EQUAL_STEPS;
	}
	return 0;
}

/* But for rounding to nanoseconds or microseconds. Steps from "now" are never this exact. */
static __always_inline bool are_equal(__u64 a, __u64 b)
{
	return a - b + 1 <= 2 || a - b == 1000 || b - a == 1000;
}

GLOBAL int take_due_time(struct thread *thread, __u64 source, __u64 due)
{
	struct thread_timer *timer;
	__u64 step, busy;
	bool is_first;

	if (!thread || !due || !accept_source(&thread->timer, source))
		return 0;
	timer = &thread->timer;
	is_first = due <= timer->due || !timer->due;
	step = due - timer->due;
	busy = thread->rest_since > timer->woke_at ? thread->rest_since - timer->woke_at : 0;
	timer->due = due;
	timer->woke_at = bpf_ktime_get_ns();
	/* On the monotonic clock, a late wake-up is part of what may have made it skip. */
	if (timer->woke_at - due < MOST_LATENESS_NS)
		timer->woke_at = due;
	if (is_first)
		return 0;
	if (!are_equal(step, timer->step))
		timer->equal_steps = timer->skips_none = 0;
	timer->step = step;
	/* After an overrun a loop skips ticks or starts afresh, and its step is not its period. */
	if (timer->period && busy > timer->stride && step > timer->stride &&
	    step < busy + timer->stride * 3 / 2 && !are_equal(step, timer->period)) {
		timer->equal_steps = 0;
		return 0;
	}
	if (timer->equal_steps < ENOUGH_EQUAL_STEPS)
		timer->equal_steps++;
	timer->skips_none |= timer->period || busy < step / 2 || busy > step;
	if (are_equal(step, timer->period)) {
		timer->odd_steps = 0;
	} else if (timer->equal_steps == ENOUGH_EQUAL_STEPS && timer->skips_none) {
		timer->period = step;
		timer->odd_steps = 0;
	} else if (++timer->odd_steps > MOST_ODD_STEPS) {
		timer->period = 0;
	}
	timer->stride = timer->period && step > timer->period + 1000 ? step : timer->period;
	return 0;
}

static __always_inline int take_sleep(struct thread *thread, __u64 address)
{
	struct {
		__u64 seconds, ns;
	} due = { 0 };

	/* A sleep inside a call is the call's own doing. */
	if (thread->depth)
		return 0;
	bpf_probe_read_user(&due, sizeof(due), (void *)address);
	return take_due_time(thread, SOURCE_SLEEPS, due.seconds * 1000000000 + due.ns);
}

GLOBAL int timer_is_off(const struct thread_timer *timer)
{
	struct file *file = timer ? (struct file *)timer->source : NULL;
	struct timerfd_ctx *context;

	if (!bpf_core_type_exists(struct timerfd_ctx))
		return false;
	context = BPF_CORE_READ(file, private_data);
	return context && !BPF_CORE_READ(context, t.tmr._softexpires);
}

/* A timer that runs counts the ticks that its reader misses. */
static __always_inline void look_for_pause(struct thread_timer *timer, __u64 now)
{
	__u64 ticks = 0;

	if (timer->repeats && now - timer->woke_at > TICKS_OF_A_PAUSE * timer->period)
		bpf_probe_read_user(&ticks, sizeof(ticks), (void *)SYSCALL_ARG1(user_registers()));
	if (ticks == 1)
		timer->paused_at = now;
	timer->woke_at = now;
	timer->repeats = true;
}

static __always_inline int take_timerfd(struct thread *thread)
{
	struct timerfd_ctx *context;
	__u64 file, interval;

	if (!bpf_core_type_exists(struct timerfd_ctx) ||
	    (thread->syscall.start ? thread->syscall.key.detail
				   : syscall_detail(thread, NR_READ)) != DETAIL_TIMERFD)
		return 0;
	file = thread->last_file;
	context = BPF_CORE_READ((struct file *)file, private_data);
	interval = BPF_CORE_READ(context, tintv);
	if (!interval) {
		thread->timer.repeats &= thread->timer.source != file;
		return take_due_time(thread, file, BPF_CORE_READ(context, t.tmr._softexpires));
	}
	take_interval(&thread->timer, file, interval);
	if (thread->timer.source == file)
		look_for_pause(&thread->timer, bpf_ktime_get_ns());
	return 0;
}

struct timer_search {
	struct hlist_node *next;
	__u64 interval;
	__u32 signal, found;
};

static __always_inline __u32 signal_of(struct k_itimer *timer)
{
	struct k_itimer___apart *older = (void *)timer;

	if (bpf_core_field_exists(older->sigq))
		return BPF_CORE_READ(older, sigq, info.si_signo);
	return BPF_CORE_READ(timer, sigq.info.si_signo);
}

static long visit_timer(__u32 index, struct timer_search *search)
{
	struct k_itimer *timer =
		(void *)search->next - bpf_core_field_offset(struct k_itimer, list);
	struct signal_struct *owner = bpf_get_current_task_btf()->signal;
	__u64 interval;

	/* An older kernel's list ends at its head, which is in no timer. */
	if (!search->next || BPF_CORE_READ(timer, it_signal) != owner)
		return 1;
	interval = BPF_CORE_READ(timer, it_interval);
	if (interval && (!search->signal || signal_of(timer) == search->signal)) {
		search->interval = interval;
		search->found++;
	}
	bpf_probe_read_kernel(&search->next, sizeof(void *), search->next);
	return 0;
}

/* That of the process's one timer that sends SIGNAL, or any signal for 0. */
GLOBAL __u64 signal_interval(__u32 signal)
{
	struct signal_struct *owner = bpf_get_current_task_btf()->signal;
	struct timer_search search = { .signal = signal };

	if (!bpf_core_field_exists(owner->posix_timers))
		return 0;
	if (!signal || signal == SIGALRM)
		search.interval = owner->it_real_incr;
	search.found = search.interval != 0;
	bpf_core_read(&search.next, sizeof(void *), &owner->posix_timers);
	bpf_loop(MOST_POSIX_TIMERS, visit_timer, &search, 0);
	return search.found == 1 ? search.interval : 0;
}

GLOBAL int follow_timer(struct thread *thread, __u32 number, __s64 result)
{
	struct pt_regs *regs = user_registers();

	if (!thread)
		return 0;
	if (number == NR_READ)
		return take_timerfd(thread);
	if (number == NR_CLOCK_NANOSLEEP)
		return SYSCALL_ARG1(regs) & TIMER_ABSTIME ? take_sleep(thread, SYSCALL_ARG2(regs))
							  : 0;
	if (number == NR_FUTEX)
		return (SYSCALL_ARG1(regs) & FUTEX_OPERATION_MASK) == FUTEX_WAIT_BITSET
			       ? take_sleep(thread, SYSCALL_ARG3(regs))
			       : 0;
	if (thread->depth || (number == NR_RT_SIGTIMEDWAIT && result <= 0))
		return 0;
	return take_interval(&thread->timer, SOURCE_SIGNALS,
			     signal_interval(number == NR_RT_SIGTIMEDWAIT ? result : 0));
}
