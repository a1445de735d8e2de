#include "discover/backlogs.h"

#include "base/clock.h"
#include "binary/symbolise.h"
#include "discover/workers.h"
#include "frameworks/table.h"
#include "process/threads.h"

#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

#define PROBING_NS (3 * SECOND)
#define TAKES_TO_TELL 4
#define SATURATED 0.75 /* of the time, running or ready to */
#define MOST_BACKLOGS 256
#define MAX_INLINED 16

void backlogs_free(struct backlog_search *search)
{
	VEC_FREE(&search->suspects);
	VEC_FREE(&search->unheard);
}

static void add_backlog(struct plan *plan, const struct backlog *backlog)
{
	VEC_EACH(known, &plan->backlogs)
		if (known->tid == backlog->tid)
			return;
	if (plan->backlogs.count < MOST_BACKLOGS)
		plan->out_of_memory |= !VEC_APPEND(&plan->backlogs, backlog, 1);
}

/* It has one wait, which no thread of its process ends. */
static bool paces_itself(const struct thread_waits *thread)
{
	uint64_t waited = 0;

	VEC_EACH(pattern, &thread->patterns)
		waited += pattern->waited_ns;
	return thread->wakeups >= TAKES_TO_TELL && !thread->main->framework &&
	       !thread->main->waker && thread->main->waited_ns >= waited - waited / 50;
}

/* A GStreamer element that sleeps on a buffer, and not for the pipeline's clock, is at work. */
static bool sleeps_in_element(const struct wait_pattern *wait)
{
	for (size_t i = 0; wait_is_sleep(&wait->wait) && i < wait->stack.count; i++) {
		const struct code_address *frame = &wait->stack.frames[i];
		struct source_frame sources[MAX_INLINED];
		const char *function;

		if (!module_name_starts(frame->module, "libgstreamer-"))
			continue;
		function = sources[module_symbolise(frame->module, frame->address, frame->returned,
						    sources, MAX_INLINED) -
				   1]
					   .function
				   ?: "";
		if (!strcmp(function, "gst_clock_id_wait") || !strcmp(function, "gst_pad_push"))
			return !strcmp(function, "gst_pad_push");
	}
	return false;
}

static bool has_faster_thread(const struct process_waits *waits, const struct thread_waits *thread)
{
	VEC_EACH(other, &waits->threads)
		if (other->main->steady
			    ? other->main->period_ns * thread->wakeup_rate < 0.95 * SECOND
			    : paces_itself(other) && thread->wakeup_rate < 0.9 * other->wakeup_rate)
			return true;
	return false;
}

static bool may_call(const struct wait_pattern *wait, const char *function)
{
	for (size_t i = 0; i < wait->stack.count; i++)
		if (wait->stack.frames[i].module &&
		    module_imports(wait->stack.frames[i].module, function))
			return true;
	return false;
}

enum reach {
	PROBE_NOTHING,
	PROBE_SEMAPHORES,
	PROBE_ALL
};

static bool may_take_semaphores(const struct thread_waits *thread)
{
	VEC_EACH(pattern, &thread->patterns)
		if (!pattern->framework && pattern->wait.syscall == SYS_futex)
			return true;
	return false;
}

/* A mere suspicion must not put a trap in the way of a thread that has a deadline. */
static enum reach allowed_reach(const struct backlog_search *search,
				const struct process_waits *waits)
{
	struct process_threads threads = { 0 };
	enum reach reach = PROBE_ALL;

	if (search->probed_at || search->threads->plan->options->passive ||
	    process_list_threads(search->threads->process, &threads))
		reach = PROBE_NOTHING;
	VEC_EACH(thread, &threads.list)
		if (thread_is_real_time(thread))
			reach = MIN(reach, PROBE_SEMAPHORES);
	VEC_FREE(&threads.list);
	VEC_EACH(thread, &waits->threads)
		if (thread->main->framework || thread_is_real_time(&thread->thread))
			reach = MIN(reach,
				    may_take_semaphores(thread) ? PROBE_NOTHING : PROBE_SEMAPHORES);
	return reach;
}

/* A thread on a clock of its own may well be in step with the stream, and never have to wait. */
static bool sleeps_a_while(const struct wait_pattern *wait)
{
	return wait_is_sleep(&wait->wait) ? !(wait->wait.operation & TIMER_ABSTIME)
					  : wait->wait.syscall != SYS_read;
}

static void probe_function(struct backlog_search *search, enum queue_function which)
{
	static const char *const names[QUEUE_FUNCTIONS] = {
		[QUEUE_TAKE] = "sem_wait",
		[QUEUE_POST] = "sem_post",
		[QUEUE_SIGNAL] = "pthread_cond_signal",
		[QUEUE_BROADCAST] = "pthread_cond_broadcast",
		[QUEUE_LOCK] = "pthread_mutex_lock",
	};
	struct plan *plan = search->threads->plan;
	uint64_t function = modules_find_function(plan, search->library, names[which]);
	struct probe probe;

	search->probed_at = search->probed_at ?: now_ns();
	if (search->probes[which] || !function ||
	    probe_at_entry(&probe, PROBE_WATCH_STACK, search->library, function, NULL))
		return;
	probe.name = names[which];
	probe.args[0] = sites_argument(search->library, &probe.site, 0);
	if (!plan_add_probe(plan, &probe, NULL))
		search->probes[which] = (size_t)plan_find_probe(plan, &probe) + 1;
}

/* On a busy machine even a timer is not steady. */
static bool may_produce(const struct thread_waits *thread)
{
	return thread->main->steady || paces_itself(thread);
}

static void find_unheard(struct backlog_search *search, const struct process_waits *waits)
{
	search->unheard.count = 0;
	VEC_EACH(thread, &waits->threads) {
		bool is_heard = false;

		VEC_EACH(other, &waits->threads)
			is_heard |= hands_work_to(thread, other);
		if (may_produce(thread) && !is_heard)
			search->threads->plan->out_of_memory |=
				!VEC_APPEND(&search->unheard, &thread->thread.tid, 1);
	}
}

static void probe_suspect(struct backlog_search *search, const struct wait_pattern *wait,
			  const struct backlog *backlog)
{
	bool by_semaphore = may_call(wait, "sem_wait");
	bool by_condition = search->unheard.count && may_call(wait, "pthread_cond_wait");

	search->library = search->library ?: wait->stack.frames[0].module; /* of its syscalls */
	if (!search->library || (!by_semaphore && !by_condition))
		return;
	search->threads->plan->out_of_memory |= !VEC_APPEND(&search->suspects, backlog, 1);
	if (by_semaphore)
		probe_function(search, QUEUE_TAKE);
	if (by_condition) {
		probe_function(search, QUEUE_SIGNAL);
		probe_function(search, QUEUE_BROADCAST);
	}
}

/* A consumer that computes has no wait of its own, so its producer's shows the libraries. */
static void probe_saturated(struct backlog_search *search, const struct process_waits *waits)
{
	TABLE_EACH(const struct followed, followed, &search->threads->followed) {
		if (followed->running + followed->ready < SATURATED)
			continue;
		VEC_EACH(thread, &waits->threads)
			if (may_produce(thread) && thread->main->stack.count &&
			    thread->thread.tid != followed->choice.tid)
				probe_suspect(search, thread->main,
					      &(struct backlog){ .tid = followed->choice.tid });
	}
}

void backlogs_look(struct backlog_search *search, const struct process_waits *waits)
{
	enum reach reach = allowed_reach(search, waits);

	if (reach == PROBE_ALL)
		find_unheard(search, waits);
	if (reach)
		probe_saturated(search, waits);
	VEC_EACH(thread, &waits->threads) {
		const struct wait_pattern *main = thread->main;
		const struct backlog backlog = { thread->thread.tid, .stack = main->stack_id };

		if (!paces_itself(thread) || !main->stack.count)
			continue;
		if (sleeps_in_element(main))
			add_backlog(search->threads->plan, &backlog);
		else if ((reach == PROBE_ALL || (reach && sleeps_a_while(main))) &&
			 has_faster_thread(waits, thread))
			probe_suspect(search, main, &backlog);
	}
}

/* QUEUE_FUNCTIONS for a probe that is not ours. */
static enum queue_function function_of(const struct backlog_search *search, size_t probe)
{
	enum queue_function function = 0;

	while (function < QUEUE_FUNCTIONS && search->probes[function] != probe + 1)
		function++;
	return function;
}

bool backlogs_want_probe(const struct backlog_search *search, size_t probe)
{
	return function_of(search, probe) != QUEUE_FUNCTIONS &&
	       search->call_count < MOST_QUEUE_CALLS && now_ns() - search->probed_at < PROBING_NS;
}

static size_t count_calls(const struct backlog_search *search, pid_t tid,
			  enum queue_function function, uint64_t object)
{
	size_t count = 0;

	for (const struct queue_call *call = search->calls;
	     call < search->calls + search->call_count; call++)
		count += call->tid == tid && call->function == function && call->object == object;
	return count;
}

/* The thread that posts what TID keeps taking, or 0. One that posts it back uses it as a lock. */
static pid_t find_poster(const struct backlog_search *search, pid_t tid, uint64_t semaphore)
{
	if (count_calls(search, tid, QUEUE_TAKE, semaphore) < TAKES_TO_TELL ||
	    count_calls(search, tid, QUEUE_POST, semaphore))
		return 0;
	for (size_t i = 0; i < search->call_count; i++)
		if (search->calls[i].function == QUEUE_POST && search->calls[i].object == semaphore)
			return search->calls[i].tid;
	return 0;
}

static bool signals_nobody(const struct backlog_search *search, const struct queue_call *call)
{
	VEC_EACH(tid, &search->unheard)
		if (call->tid == *tid)
			return call->function == QUEUE_SIGNAL || call->function == QUEUE_BROADCAST;
	return false;
}

/* The thread that keeps taking a mutex of TID's and then signals to nobody, or 0. */
static pid_t find_signaller(const struct backlog_search *search, pid_t tid, uint64_t mutex)
{
	size_t signals = 0;

	if (count_calls(search, tid, QUEUE_LOCK, mutex) < TAKES_TO_TELL)
		return 0;
	for (size_t i = 1; i < search->call_count; i++) {
		const struct queue_call *call = &search->calls[i], *before = call - 1;

		if (call->tid != tid && signals_nobody(search, call) && before->tid == call->tid &&
		    before->function == QUEUE_LOCK && before->object == mutex &&
		    ++signals == TAKES_TO_TELL)
			return call->tid;
	}
	return 0;
}

void backlogs_saw_call(struct backlog_search *search, size_t probe, pid_t tid, uint64_t object)
{
	const struct queue_call call = { tid, object, function_of(search, probe) };

	if (!backlogs_want_probe(search, probe))
		return;
	search->calls[search->call_count++] = call;
	/* Mutexes are taken far more often, so they wait for a reason. */
	if (signals_nobody(search, &call))
		probe_function(search, QUEUE_LOCK);
	VEC_EACH(suspect, &search->suspects) {
		pid_t poster = find_poster(search, suspect->tid, object);

		/* The stream's own thread may be the one that posts. */
		if (count_calls(search, suspect->tid, QUEUE_TAKE, object) == TAKES_TO_TELL / 2)
			probe_function(search, QUEUE_POST);
		suspect->producer = poster ?: find_signaller(search, suspect->tid, object);
		suspect->may_take_all = !poster;
		if (suspect->producer)
			add_backlog(search->threads->plan, suspect);
	}
}
