#include "discover/wait_pattern.h"

#include "base/clock.h"
#include "discover/threads.h"
#include "frameworks/table.h"
#include "plan/leases.h"
#include "process/syscalls.h"
#include "process/threads.h"

#include <math.h>
#include <string.h>
#include <sys/syscall.h>

#define LOOSE_BAND 0.3
#define TIGHT_BAND 0.05
/* Two futexes at one depth may be a loop's start and its join. */
#define FUTEXES_OF_ONE_WAIT 3

/* The samples of one thread, in order. */
struct samples {
	const struct wait_sample *const *items;
	size_t count;
};

struct intervals {
	uint64_t ns[WATCH_MAX_SAMPLES];
	size_t count;
};

bool wait_is_same(const struct wait_identity *a, const struct wait_identity *b)
{
	return a->syscall == b->syscall && a->operation == b->operation && a->sp == b->sp &&
	       (a->object == b->object || (a->syscall == SYS_futex && !(a->object && b->object)));
}

bool wait_is_sleep(const struct wait_identity *wait)
{
	const char *name = syscall_name(wait->syscall, false);

	return name && strstr(name, "sleep");
}

static bool had_slept(const struct samples *samples, size_t i)
{
	return i > 0 && samples->items[i]->sleeps != samples->items[i - 1]->sleeps;
}

static int compare_ns(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void collect_intervals(const struct wait_pattern *pattern, const struct samples *samples,
			      struct intervals *intervals)
{
	uint64_t previous = 0;

	intervals->count = 0;
	for (size_t i = 0; i < samples->count; i++) {
		const struct wait_sample *sample = samples->items[i];

		if (!wait_is_same(&sample->wait, &pattern->wait) ||
		    (pattern->only_when_blocking && !had_slept(samples, i)))
			continue;
		if (previous)
			intervals->ns[intervals->count++] = sample->returned_at - previous;
		previous = sample->returned_at;
	}
	qsort(intervals->ns, intervals->count, sizeof(*intervals->ns), compare_ns);
}

/* How many intervals lie within BAND of the median. Their jitter cancels in the MEAN. */
static double count_near_median(const struct intervals *intervals, double band, uint64_t *mean)
{
	size_t middle = intervals->count / 2;
	double median = (double)intervals->ns[middle], count = 0, sum = 0;

	for (size_t i = 0; i < intervals->count; i++)
		if (fabs((double)intervals->ns[i] - median) <= band * median) {
			sum += (double)intervals->ns[i];
			count++;
		}
	*mean = count > 0 ? (uint64_t)(sum / count) : 0;
	return count;
}

static void judge(struct wait_pattern *pattern, const struct intervals *intervals)
{
	double count = (double)intervals->count, tight, loose, mean = 0;

	if (count < 4)
		return;
	for (size_t i = 0; i < intervals->count; i++)
		mean += (double)intervals->ns[i] / count;
	tight = count_near_median(intervals, TIGHT_BAND, &pattern->period_ns);
	loose = count_near_median(intervals, LOOSE_BAND, &pattern->period_ns);
	/* Random wake-ups put up to a third in the loose band: ask for 3.5 deviations more. */
	pattern->steady = (count >= 5 && tight >= 0.8 * count) ||
			  loose >= count / 3 + 3.5 * sqrt(count * 2 / 9);
	/* An audio framework's wait needs less proof, and a starved thread can give no more. */
	if (pattern->framework && pattern->period_ns >= MIN_PERIOD_NS)
		pattern->steady |= loose >= (count >= 20 ? 0.25 : 0.6) * count;
	/* A thread that wakes several times a period has intervals of two kinds, and no cycle. */
	pattern->steady &= tight >= 0.8 * count || (mean >= 0.7 * (double)pattern->period_ns &&
						    mean <= 3 * (double)pattern->period_ns);
	/* A call that hardly ever sleeps, such as a read of a file, is work and no wait. */
	pattern->steady &= (double)pattern->wakeups >= 0.2 * count;
}

/* An ALSA loop polls again after each wake-up, only to learn that there is no more to do. */
static bool polls_again(const struct wait_pattern *pattern, const struct samples *samples)
{
	size_t repeats = 0;
	bool woke = false;

	for (size_t i = 0; i < samples->count; i++) {
		if (!wait_is_same(&samples->items[i]->wait, &pattern->wait))
			continue;
		repeats += woke && !had_slept(samples, i);
		woke = had_slept(samples, i);
	}
	return !wait_is_sleep(&pattern->wait) && repeats * 10 >= pattern->wakeups * 6;
}

const struct wait_pattern *pattern_of_wait(const struct thread_waits *thread,
					   const struct wait_identity *wait)
{
	VEC_EACH(pattern, &thread->patterns)
		if (wait_is_same(&pattern->wait, wait))
			return pattern;
	return NULL;
}

/* The threads of a pool take turns at waking another, so only no thread at all counts against one.
 */
static void vote_for_waker(struct wait_pattern *pattern, pid_t waker)
{
	if (!pattern->waker_lead)
		pattern->waker = waker;
	if (waker == pattern->waker)
		pattern->waker_lead++;
	else if (!waker || !pattern->waker || pattern->waker_lead < pattern->wakeups / 4)
		pattern->waker_lead--;
}

/* Some waits make a new futex each time, as GStreamer's clock does. */
static struct wait_identity identity_of(const struct samples *samples, size_t first)
{
	struct wait_identity any = samples->items[first]->wait;
	uint64_t objects[FUTEXES_OF_ONE_WAIT] = { 0 };
	size_t count = 0;

	any.object = 0;
	for (size_t i = first; any.syscall == SYS_futex && i < samples->count; i++) {
		const struct wait_identity *wait = &samples->items[i]->wait;
		bool is_new = wait_is_same(&any, wait);

		for (size_t known = 0; known < count; known++)
			is_new &= objects[known] != wait->object;
		if (is_new)
			objects[count++] = wait->object;
		if (count == FUTEXES_OF_ONE_WAIT)
			return any;
	}
	return samples->items[first]->wait;
}

static bool count_sample(struct thread_waits *thread, const struct samples *samples, size_t i)
{
	const struct wait_sample *sample = samples->items[i];
	struct wait_pattern *pattern =
		(struct wait_pattern *)pattern_of_wait(thread, &sample->wait);

	if (!pattern)
		pattern = VEC_ADD(&thread->patterns);
	if (!pattern)
		return false;
	if (!pattern->returns++)
		pattern->wait = identity_of(samples, i);
	if (sample->stack.count > pattern->stack.count) {
		pattern->stack = sample->stack;
		pattern->stack_id = sample->stack_id;
	}
	if (had_slept(samples, i)) {
		uint64_t elapsed = sample->returned_at - samples->items[i - 1]->returned_at;
		uint64_t worked = sample->cpu_ns - samples->items[i - 1]->cpu_ns;

		pattern->waited_ns += elapsed > worked ? elapsed - worked : 0;
		pattern->wakeups++;
		thread->wakeups++;
		vote_for_waker(pattern, sample->waker);
	}
	return true;
}

/* Without the C library's wrappers, of which one wait has more than another. */
static size_t own_frames(const struct raw_stack *stack)
{
	size_t wrappers = 0;

	while (wrappers < stack->count && stack->frames[wrappers].module == stack->frames->module)
		wrappers++;
	/* A static program has all in one module. */
	return wrappers < stack->count ? stack->count - wrappers : stack->count;
}

static bool is_sleep_until(const struct wait_pattern *pattern)
{
	return wait_is_sleep(&pattern->wait) && pattern->wait.operation & TIMER_ABSTIME;
}

/* A sleep until a set time keeps a loop's pace. A shorter one for a fixed time is part of its work.
 */
static bool keeps_pace_for(const struct wait_pattern *clock, const struct wait_pattern *nap)
{
	return is_sleep_until(clock) && wait_is_sleep(&nap->wait) && !is_sleep_until(nap) &&
	       clock->waited_ns > nap->waited_ns;
}

/* A lock or a sleep inside the callback can be as steady as the wait around it. */
static bool is_outer(const struct wait_pattern *a, const struct wait_pattern *b)
{
	bool a_owned = a->framework && !framework_callee(&a->stack).module;
	bool b_owned = b->framework && !framework_callee(&b->stack).module;

	if (a_owned != b_owned)
		return a_owned;
	if (a->waited_ns > 8 * b->waited_ns || b->waited_ns > 8 * a->waited_ns ||
	    a->wait.sp == b->wait.sp || keeps_pace_for(a, b) || keeps_pace_for(b, a))
		return a->waited_ns > b->waited_ns;
	/* Frames say more than bytes: a wait's own wrappers may take much of the stack. */
	if (a->stack.count && b->stack.count && own_frames(&a->stack) != own_frames(&b->stack))
		return own_frames(&a->stack) < own_frames(&b->stack);
	/* Of two waits in one function, the one for a clock begins the cycle. */
	if (a->stack.count && b->stack.count && !a->waker != !b->waker &&
	    (a->waker ? b->waited_ns > a->waited_ns : a->waited_ns > b->waited_ns))
		return !a->waker;
	return a->wait.sp > b->wait.sp;
}

static void pick_main(struct thread_waits *thread)
{
	const struct wait_pattern *longest = NULL, *outermost = NULL;

	VEC_EACH(pattern, &thread->patterns) {
		if (!longest || pattern->waited_ns > longest->waited_ns)
			longest = pattern;
		if (pattern->steady && (!outermost || is_outer(pattern, outermost)))
			outermost = pattern;
	}
	/* A brief steady wait must not win because noise hid the period of the real one. */
	if (outermost && ((outermost->framework && !longest->framework) ||
			  outermost->waited_ns * 8 >= longest->waited_ns))
		thread->main = outermost;
	else
		thread->main = longest;
}

/* Only a relative sleep can be a nap: an absolute one is the clock itself. */
static struct polling polling_of(const struct thread_waits *thread, const struct samples *samples)
{
	const struct wait_pattern *main = thread->main;
	const struct wait_sample *naps[WATCH_MAX_SAMPLES];
	size_t count = 0;

	if (!main || !main->steady || !wait_is_sleep(&main->wait) || is_sleep_until(main))
		return (struct polling){ 0 };
	for (size_t i = 0; i < samples->count; i++)
		if (wait_is_same(&samples->items[i]->wait, &main->wait))
			naps[count++] = samples->items[i];
	return find_polling(naps, count, main->period_ns);
}

static bool measure_thread(struct thread_waits *thread, const struct samples *samples)
{
	const struct wait_sample *first = samples->items[0];
	const struct wait_sample *last = samples->items[samples->count - 1];
	double span = (double)(last->returned_at - first->returned_at);
	struct intervals intervals;

	for (size_t i = 0; i < samples->count; i++)
		if (!count_sample(thread, samples, i))
			return false;
	VEC_EACH(pattern, &thread->patterns) {
		const struct framework *owner = framework_of_stack(&pattern->stack);

		if (owner && owner->has_cycles && !wait_is_sleep(&pattern->wait))
			pattern->framework = owner;
		pattern->only_when_blocking = polls_again(pattern, samples);
		collect_intervals(pattern, samples, &intervals);
		judge(pattern, &intervals);
	}
	pick_main(thread);
	thread->polling = polling_of(thread, samples);
	if (span > 0) {
		thread->load = (double)(last->cpu_ns - first->cpu_ns) / span;
		thread->wakeup_rate = (double)thread->wakeups * SECOND / span;
	}
	return true;
}

static int compare_samples(const void *left, const void *right)
{
	const struct wait_sample *a = *(const struct wait_sample *const *)left;
	const struct wait_sample *b = *(const struct wait_sample *const *)right;

	return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->returned_at, b->returned_at);
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread_waits *a = left, *b = right;
	size_t a_rank = framework_rank(a->main->framework);
	size_t b_rank = framework_rank(b->main->framework);

	if (a->works_in_step != b->works_in_step && a_rank == b_rank)
		return COMPARE(b->works_in_step, a->works_in_step);
	if (a_rank != b_rank)
		return COMPARE(a_rank, b_rank);
	if (thread_is_real_time(&a->thread) != thread_is_real_time(&b->thread))
		return thread_is_real_time(&a->thread) ? -1 : 1;
	return a->load != b->load ? COMPARE(b->load, a->load)
				  : COMPARE(a->thread.tid, b->thread.tid);
}

/* A framework's data thread may only wake the loop that the application runs. */
static bool works_in_step(const struct process_waits *waits, const struct thread_waits *thread)
{
	const struct wait_pattern *main = thread->main;

	if (!main->framework || !main->framework->defers_work_from ||
	    thread_is_real_time(&thread->thread) ||
	    strstr(thread->thread.comm, main->framework->defers_work_from))
		return false;
	VEC_EACH(other, &waits->threads)
		if (other->thread.tid > thread->thread.tid || thread_is_real_time(&other->thread))
			if (other->main->framework == main->framework &&
			    periods_agree(other->main->period_ns, main->period_ns))
				return true;
	return false;
}

static bool add_thread(struct process_waits *waits, const struct process *process,
		       struct samples samples)
{
	struct thread_waits thread = { 0 }, *added = NULL;
	bool measured, matters;

	if (samples.count > WATCH_MAX_SAMPLES)
		samples.count = WATCH_MAX_SAMPLES;
	if (!process_read_thread(process, samples.items[0]->tid, &thread.thread))
		return true;
	measured = measure_thread(&thread, &samples);
	/* A real-time thread that is always behind finds each wait over already. */
	matters = thread.wakeups || thread_is_real_time(&thread.thread);
	if (measured && matters)
		added = VEC_ADD(&waits->threads);
	if (added)
		*added = thread;
	else
		VEC_FREE(&thread.patterns);
	return added || (measured && !matters);
}

bool waits_measure(struct process_waits *waits, const struct process *process,
		   const struct watch *watch)
{
	size_t count = watch->samples.count;
	const struct wait_sample **sorted = calloc(count + 1, sizeof(const struct wait_sample *));
	bool measured = true;

	if (!sorted)
		return false;
	for (size_t i = 0; i < count; i++)
		sorted[i] = &watch->samples.items[i];
	qsort(sorted, count, sizeof(const struct wait_sample *), compare_samples);
	for (size_t start = 0, end = 0; measured && start < count; start = end) {
		while (end < count && sorted[end]->tid == sorted[start]->tid)
			end++;
		measured =
			add_thread(waits, process, (struct samples){ sorted + start, end - start });
	}
	free(sorted);
	VEC_EACH(thread, &waits->threads)
		thread->works_in_step = works_in_step(waits, thread);
	VEC_SORT(&waits->threads, compare_threads);
	return measured;
}

void waits_free(struct process_waits *waits)
{
	VEC_EACH(thread, &waits->threads)
		VEC_FREE(&thread->patterns);
	VEC_FREE(&waits->threads);
}
