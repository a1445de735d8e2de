#include "discover/check.h"

#include "discover/hangs.h"
#include "plan/check.h"
#include "plan/spec.h"
#include "plan/values.h"
#include "process/threads.h"

#include <string.h>

static const char *quiet_reason(const struct cycle_search *search)
{
	bool runs = search->saw_wakeups;

	TABLE_EACH(const struct followed, followed, &search->threads->followed)
		runs |= followed->running + followed->ready > 0.01;
	return runs ? "it is driven by events" : "it is idle";
}

#define NO_CYCLES_IN_32_BITS                                                                       \
	"%s is a 32-bit process, whose waits cannot be told apart; see `cbtrace list -p %d`, and " \
	"time a thread's bursts with -c thread:NAME"

#define SEEMS_STUCK                                                                                \
	"seems stuck: its thread %s (tid %d) is blocked in writing. Look at whatever reads its "   \
	"output"

static bool is_32_bit(const struct process *process)
{
	return process->executable && module_is_foreign(process->executable);
}

void check_word_size(struct plan *plan, const struct process *process)
{
	VEC_EACH(match, &plan->matches)
		if (match->spec->kind == SPEC_CYCLE && is_32_bit(process))
			plan_note(plan, true, NO_CYCLES_IN_32_BITS, process->comm, process->pid);
}

/* Only a process that has a busy or hung thread is worth tracing without any callback. */
static int check_idle(const struct cycle_search *search, struct cbt_error *error)
{
	const struct followed *busy = threads_find_busy(search->threads);
	const struct process *process = search->threads->process;
	const struct hang *hang = hangs_first(search->threads->plan, process);
	struct process_thread thread;

	if (is_32_bit(process))
		return fail(error, NO_CYCLES_IN_32_BITS, process->comm, process->pid);
	if (hang) {
		plan_note(
			search->threads->plan, false,
			"%s has no periodic thread, but %s (tid %d) waits for a mutex: watching it",
			process->comm, hang->thread.comm, hang->thread.tid);
		return 0;
	}
	if (!busy && process_find_blocked_writer(process, &thread))
		return fail(error, "%s has no periodic thread, and " SEEMS_STUCK, process->comm,
			    thread.comm, thread.tid);
	if (frameworks_pipeline_reach(search->frameworks) == PIPELINE_OF_PROCESS)
		return 0;
	if (!busy || !process_read_thread(process, busy->choice.tid, &thread))
		return fail(
			error,
			"%s has no periodic thread: %s. Start its stream, or see `cbtrace list -p "
			"%d` and name a function or thread with -c; -c 'cycle:*' waits for a "
			"periodic thread",
			process->comm, quiet_reason(search), process->pid);
	plan_note(search->threads->plan, false,
		  "%s has no periodic thread, but %s (tid %d) hardly sleeps: sampling its threads",
		  process->comm, thread.comm, thread.tid);
	return 0;
}

static int check_threads(const struct cycle_search *search, const struct thread_match *match,
			 struct cbt_error *error)
{
	const struct framework_set *frameworks = search->frameworks;
	const struct process *process = frameworks->process;
	struct plan *plan = frameworks->plan;
	bool automatic = options_are_automatic(plan->options);
	const char *name = match->spec->name;
	struct process_thread thread;
	uint64_t tid;

	if (!name && !plan_has_callbacks(plan) && !frameworks_have_callbacks(frameworks) &&
	    (automatic || plan->matches.count == 1) && !plan->options->presets.count)
		return check_idle(search, error);
	if (name && parse_unsigned(name, 10, &tid) &&
	    (tid > INT32_MAX || !process_read_thread(process, (pid_t)tid, &thread)))
		return fail(error, "%s has no thread %.100s: see `cbtrace list -p %d`",
			    process->comm, name, process->pid);
	if (match->overall->implied && automatic)
		return 0;
	if (match->spec->kind == SPEC_CYCLE && (!name || match->thread_seen || !strcmp(name, "*")))
		plan_note(plan, true,
			  "%s has found no periodic wait so far: waiting for one; see `cbtrace "
			  "list -p %d`",
			  match->spec->text, process->pid);
	else
		plan_note(
			plan, true,
			"%s has found no thread so far: waiting for one; see `cbtrace list -p %d`",
			match->spec->text, process->pid);
	return 0;
}

static int check_preset(const struct framework_use *use, const struct thread_set *threads,
			struct cbt_error *error)
{
	const struct framework *framework = use->framework;
	const struct process *process = use->process;

	/* A stripped executable can hide an audio framework, but not its threads. */
	if (!use->present && !(framework->has_cycles && threads_have_choice(threads)))
		return fail(error,
			    "%s does not use %s (%s* is not loaded): leave out --preset, or see "
			    "`cbtrace list -p %d`",
			    process->comm, framework->title, framework->libraries[0], process->pid);
	if (!use->present)
		plan_note(use->plan, true, "%s has not loaded %s: tracing its periodic threads",
			  process->comm, framework->title);
	else if (!framework->has_cycles && !use->served && !framework->add_stages)
		plan_note(use->plan, true,
			  "no %s callback is known so far: waiting for one to be used",
			  framework->title);
	return 0;
}

/* Another thread may still be periodic, such as one that prints the progress. */
static void check_stages(struct plan *plan, const struct process *process)
{
	struct process_thread thread;

	if (plan_has_stages(plan) && !plan->stages_ran &&
	    process_find_blocked_writer(process, &thread))
		plan_note(plan, true, "no stage of %s has run so far, and it " SEEMS_STUCK,
			  process->comm, thread.comm, thread.tid);
}

int check_choices(const struct cycle_search *search, struct cbt_error *error)
{
	const struct framework_set *frameworks = search->frameworks;
	const struct thread_set *threads = search->threads;
	struct plan *plan = frameworks->plan;

	VEC_EACH(use, &frameworks->uses)
		if (use->is_preset && use->framework->libraries[0] &&
		    check_preset(use, threads, error))
			return -1;
	VEC_EACH(match, &plan->matches)
		if (!spec_names_threads(match->spec) && !match_is_complete(match) &&
		    plan_check_code(plan, match, frameworks->process, error))
			return -1;
	VEC_EACH(match, &threads->matches)
		if (!match->overall->found && check_threads(search, match, error))
			return -1;
	check_word_size(plan, frameworks->process);
	check_stages(plan, frameworks->process);
	return 0;
}
