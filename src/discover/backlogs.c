#include "discover/backlogs.h"

#include "base/clock.h"
#include "binary/symbolise.h"
#include "frameworks/table.h"

#include <string.h>

#define PROBING_NS (3 * SECOND)
#define TAKES_TO_TELL 4
#define MOST_BACKLOGS 256
#define MAX_INLINED 16

void backlogs_free(struct backlog_search *search)
{
	VEC_FREE(&search->suspects);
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
		if (other->main->steady &&
		    other->main->period_ns * thread->wakeup_rate < 0.95 * SECOND)
			return true;
	return false;
}

static bool uses_semaphores(const struct wait_pattern *wait)
{
	for (size_t i = 0; i < wait->stack.count; i++)
		if (wait->stack.frames[i].module &&
		    module_imports(wait->stack.frames[i].module, "sem_wait"))
			return true;
	return false;
}

/* Probes on the C library are felt by every thread, which is too much for a mere suspicion. */
static bool may_probe(const struct backlog_search *search, const struct process_waits *waits)
{
	VEC_EACH(thread, &waits->threads)
		if (thread->main->framework || thread_is_real_time(&thread->thread))
			return false;
	return !search->probed_at && !search->threads->plan->options->passive;
}

static int probe_function(struct plan *plan, struct module *module, const char *name)
{
	uint64_t function = modules_find_function(plan, module, name);
	struct probe probe;

	if (!function || probe_at_entry(&probe, PROBE_WATCH_STACK, module, function, NULL))
		return -1;
	probe.name = name;
	probe.args[0] = sites_argument(module, &probe.site, 0);
	return plan_add_probe(plan, &probe, NULL) ? -1 : plan_find_probe(plan, &probe);
}

void backlogs_look(struct backlog_search *search, const struct process_waits *waits)
{
	struct plan *plan = search->threads->plan;
	bool probes = may_probe(search, waits);
	struct module *library = NULL;

	VEC_EACH(thread, &waits->threads) {
		const struct wait_pattern *main = thread->main;
		const struct backlog backlog = { thread->thread.tid, .stack = main->stack_id };

		if (!paces_itself(thread) || !main->stack.count)
			continue;
		if (sleeps_in_element(main)) {
			add_backlog(plan, &backlog);
		} else if (probes && has_faster_thread(waits, thread) && uses_semaphores(main)) {
			plan->out_of_memory |= !VEC_APPEND(&search->suspects, &backlog, 1);
			library = main->stack.frames[0].module; /* what makes its syscalls */
		}
	}
	if (!library)
		return;
	search->probed_at = now_ns();
	search->take_probe = probe_function(plan, library, "sem_wait");
	search->post_probe = probe_function(plan, library, "sem_post");
}

bool backlogs_want_probe(const struct backlog_search *search, size_t probe)
{
	return search->probed_at &&
	       ((int)probe == search->take_probe || (int)probe == search->post_probe) &&
	       search->call_count < MOST_SEMAPHORE_CALLS &&
	       now_ns() - search->probed_at < PROBING_NS;
}

/* The thread that posts what TID keeps taking, or 0. One that posts it back uses it as a lock. */
static pid_t find_producer(const struct backlog_search *search, pid_t tid, uint64_t semaphore)
{
	pid_t producer = 0;
	size_t takes = 0;

	for (size_t i = 0; i < search->call_count; i++) {
		const struct semaphore_call *call = &search->calls[i];

		if (call->semaphore != semaphore)
			continue;
		if (call->posts && call->tid == tid)
			return 0;
		takes += call->tid == tid;
		producer = call->posts ? call->tid : producer;
	}
	return takes >= TAKES_TO_TELL ? producer : 0;
}

void backlogs_saw_call(struct backlog_search *search, size_t probe, pid_t tid, uint64_t semaphore)
{
	bool posts = (int)probe == search->post_probe;

	if (!backlogs_want_probe(search, probe))
		return;
	search->calls[search->call_count++] = (struct semaphore_call){ tid, semaphore, posts };
	VEC_EACH(suspect, &search->suspects) {
		suspect->producer = find_producer(search, suspect->tid, semaphore);
		if (suspect->producer)
			add_backlog(search->threads->plan, suspect);
	}
}
