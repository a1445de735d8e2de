#include "discover/workers.h"

#include "base/clock.h"

#include <sys/syscall.h>

#define MOST_HOPS 4
#define FEWEST_HANDOVERS 3

/* The wait for a lock is short, and whoever ends it hands over no work. */
static bool is_long(const struct thread_waits *thread, const struct wait_pattern *pattern)
{
	return pattern->wakeups && pattern->waited_ns * 8 >= thread->main->waited_ns;
}

bool hands_work_to(const struct thread_waits *thread, const struct thread_waits *other)
{
	VEC_EACH(pattern, &other->patterns)
		if (pattern->waker == thread->thread.tid &&
		    pattern->waker_lead >= FEWEST_HANDOVERS && is_long(other, pattern))
			return true;
	return false;
}

/* A steady main wait that no thread of the process ends follows a device, a server or a timer. */
static bool has_own_clock(const struct thread_waits *thread)
{
	return thread->main->framework || (thread->main->steady && !thread->main->waker);
}

const struct thread_waits *pacer_of(const struct process_waits *waits,
				    const struct thread_waits *thread)
{
	for (int hop = 0; thread && !has_own_clock(thread) && hop < MOST_HOPS; hop++) {
		const struct thread_waits *waker = NULL;

		VEC_EACH(other, &waits->threads) {
			if (other == thread || !hands_work_to(other, thread))
				continue;
			if (has_own_clock(other))
				return other;
			waker = waker ?: other;
		}
		thread = waker;
	}
	return NULL;
}

bool works_each_cycle(const struct thread_waits *worker, const struct thread_waits *pacer)
{
	return worker->wakeup_rate * (double)pacer->main->period_ns > 0.6 * SECOND;
}

struct wait_identity idle_wait_of(const struct thread_waits *thread)
{
	const struct wait_identity *main = &thread->main->wait;

	VEC_EACH(pattern, &thread->patterns)
		if (is_long(thread, pattern) && (pattern->wait.syscall != SYS_futex ||
						 pattern->wait.operation != main->operation))
			return (struct wait_identity){ 0 };
	return (struct wait_identity){ .syscall = main->syscall, .operation = main->operation };
}
