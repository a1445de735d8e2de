/* The timer that a thread waits for, and the period that it states. */
#ifndef BPF_CALLS_TIMERS_H
#define BPF_CALLS_TIMERS_H

#include "common.h"

struct thread_timer {
	__u64 source; /* which timer: its file, or a kind of wait */
	__u64 period; /* 0 while it has shown none */
	__u64 stride; /* the period, or a longer step that may prove to be the new one */
	__u64 due, step;
	__u64 woke_at;	 /* or should have, on BPF's clock */
	__u64 paused_at; /* the timer was off until then, so no call was due */
	__u32 ticks;
	__u8 repeats; /* it is a timerfd with an interval */
	__u8 equal_steps, odd_steps, rivals;
	__u8 skips_none; /* one of the equal steps cannot have been two ticks */
};

struct thread;

int follow_timer(struct thread *thread, __u32 number, __s64 result);
/* Whether the timerfd that repeats has been disarmed. */
int timer_is_off(const struct thread_timer *timer);

static __always_inline bool may_be_a_tick(__u32 number, __s64 result)
{
	return (number == NR_READ && result == sizeof(__u64)) ||
	       (number == NR_CLOCK_NANOSLEEP && !result) ||
	       (number == NR_FUTEX && result == -ETIMEDOUT) || number == NR_RT_SIGTIMEDWAIT ||
	       number == NR_RT_SIGSUSPEND || number == NR_PAUSE;
}

#endif
