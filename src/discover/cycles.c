#include "discover/cycles.h"

#include "discover/wait_pattern.h"
#include "frameworks/table.h"
#include "plan/leases.h"
#include "process/threads.h"

#include <string.h>

/* An unclear thread gets this many looks to show a period. */
#define PATIENCE_WATCHES 3
#define MIN_WORKER_WAKEUPS 5

/* One watch of one process. */
struct look {
	struct cycle_search *search;
	struct thread_set *threads;
	struct process_waits waits;
	const struct framework *leader; /* the first of those with a periodic thread */
};

static void take_wait(struct thread_set *threads, struct followed *followed,
		      const struct wait_pattern *pattern)
{
	followed->choice.wait = pattern->wait;
	followed->choice.only_when_blocking = pattern->only_when_blocking;
	followed->framework = pattern->framework;
	followed->loop = framework_callee(&pattern->stack);
	followed->rival_votes = 0;
	followed->awaits_watch = false;
	threads_announce(threads, followed);
}

static void follow_cycle(struct look *look, struct thread_match *match, struct followed *followed,
			 const struct thread_waits *thread)
{
	const struct wait_pattern *main = thread->main;
	struct callback callback = callback_of_spec(match->spec, CALLBACK_CYCLE);
	struct plan *plan = look->threads->plan;

	callback.name = (char *)thread->thread.comm;
	callback.framework = main->framework ? main->framework->title : NULL;
	callback.tid = thread->thread.tid;
	if (!callback.period_ns && main->steady && main->period_ns >= MIN_PERIOD_NS) {
		callback.period_ns = main->period_ns;
		callback.period_inferred = true;
	}
	if (!threads_choose(look->threads, followed, match, callback,
			    spec_claim(match->spec, &thread->thread)))
		return;
	take_wait(look->threads, followed, main);
	if (plan->announces)
		plan_note(plan, false, "following the cycle of %s (tid %d)", thread->thread.comm,
			  thread->thread.tid);
}

/* A thread that is stuck in its callback may poll there steadily, so a deeper wait must last. */
static void review_wait(struct thread_set *threads, struct followed *followed,
			const struct thread_waits *thread)
{
	const struct wait_pattern *main = thread->main;
	const struct thread_choice *choice = &followed->choice;
	const struct wait_pattern *current = pattern_of_wait(thread, &choice->wait);
	bool moved = !current && main->wait.sp >= choice->wait.sp;

	if (!main->steady || (followed->framework && !main->framework) ||
	    (current && !current->steady) ||
	    (current == main && main->only_when_blocking == choice->only_when_blocking)) {
		followed->rival_votes = 0;
		return;
	}
	if (!wait_is_same(&followed->rival, &main->wait))
		followed->rival_votes = 0;
	followed->rival = main->wait;
	if (moved || ++followed->rival_votes >= PATIENCE_WATCHES)
		take_wait(threads, followed, main);
}

/* Unless it is named, a thread beside the one that makes the sound is a GUI timer or the like. */
static bool is_bystander(const struct look *look, const struct framework *framework,
			 const struct process_thread *thread)
{
	if (!look->leader)
		return false;
	if (framework)
		return look->leader->covers_backends && framework != look->leader;
	return !thread_is_real_time(thread);
}

static bool preset_admits(const struct framework_set *frameworks, const struct thread_waits *thread)
{
	if (thread->main->framework || thread_is_real_time(&thread->thread))
		return true;
	/*
	 * Beside a framework that has no cycles, such as a server's, a timer is just a timer. But a
	 * preset's framework may be linked into the executable, where no stack can tell.
	 */
	return !frameworks_have_callbacks_only(frameworks) &&
	       !frameworks_have_mapped_preset(frameworks);
}

/* With several periodic threads, a given period says which of them `cycle` means. */
static bool period_rules_out(const struct look *look, const struct thread_match *match,
			     const struct thread_waits *thread)
{
	uint64_t period = match->spec->period_ns;

	if (!period || periods_agree(period, thread->main->period_ns))
		return false;
	VEC_EACH(other, &look->waits.threads)
		if (other->main->steady && periods_agree(period, other->main->period_ns))
			return true;
	return match->overall->found;
}

static bool is_wanted(const struct look *look, const struct thread_match *match,
		      const struct thread_waits *thread)
{
	if (match->spec->name)
		return true;
	return !is_bystander(look, thread->main->framework, &thread->thread) &&
	       !period_rules_out(look, match, thread) &&
	       (!match->overall->implied || preset_admits(look->search->frameworks, thread));
}

static void consider_unsteady(struct look *look, struct thread_match *match,
			      struct followed *followed, const struct thread_waits *thread)
{
	bool is_named = spec_claim(match->spec, &thread->thread) >= CLAIM_GLOB;
	bool is_worker = match->overall->implied && thread_is_real_time(&thread->thread) &&
			 followed->claim == CLAIM_NONE;

	if ((!is_named && !is_worker) || thread->wakeups < 2)
		return;
	if (++followed->unsteady_watches < PATIENCE_WATCHES) {
		look->search->undecided = true;
	} else if (is_named) {
		follow_cycle(look, match, followed, thread);
	} else if (thread->wakeups >= MIN_WORKER_WAKEUPS) {
		threads_follow_bursts(look->threads, match, followed, &thread->thread,
				      CLAIM_WORKER);
		followed->framework = thread->main->framework;
		followed->loop = framework_callee(&thread->main->stack);
	}
}

static void consider(struct look *look, const struct thread_waits *thread)
{
	struct thread_set *threads = look->threads;
	struct thread_match *match = threads_best_match(threads, SPEC_CYCLE, &thread->thread);
	struct followed *followed = threads_get(threads, thread->thread.tid);

	if (!match || !followed)
		return;
	if (threads_run_cycle(threads, followed)) {
		if (!match->spec->name && is_bystander(look, followed->framework, &thread->thread))
			threads_drop(threads, followed);
		else
			review_wait(threads, followed, thread);
		return;
	}
	if (followed->claim >= spec_claim(match->spec, &thread->thread) ||
	    !is_wanted(look, match, thread))
		return;
	if (thread->main->steady)
		follow_cycle(look, match, followed, thread);
	else
		consider_unsteady(look, match, followed, thread);
}

static void find_leader(struct look *look)
{
	VEC_EACH(thread, &look->waits.threads)
		if (thread->main->steady && !look->leader)
			look->leader = thread->main->framework;
	TABLE_EACH(struct followed, followed, &look->threads->followed)
		if (followed->framework && threads_run_cycle(look->threads, followed) &&
		    framework_rank(followed->framework) < framework_rank(look->leader))
			look->leader = followed->framework;
}

/* Reports list threads as they were chosen, so the first choice waits for the main candidate. */
static bool should_postpone(const struct look *look)
{
	bool promising = false;

	VEC_EACH(match, &look->threads->matches)
		if (match->spec->kind == SPEC_CYCLE && match->found)
			return false;
	VEC_EACH(thread, &look->waits.threads) {
		const struct framework *framework = thread->main->framework;

		if (!thread->main->steady && thread->wakeups >= 2)
			promising |=
				framework
					? framework_rank(framework) <= framework_rank(look->leader)
					: !look->leader && thread_is_real_time(&thread->thread);
	}
	return promising && ++look->search->postponements <= PATIENCE_WATCHES;
}

void cycles_choose(struct cycle_search *search, const struct watch *watch)
{
	struct look look = { .search = search, .threads = search->threads };

	search->undecided = false;
	search->watches++;
	if (frameworks_are_exclusive(search->frameworks))
		return;
	look.threads->plan->out_of_memory |=
		!waits_measure(&look.waits, look.threads->process, watch);
	find_leader(&look);
	if (should_postpone(&look))
		search->undecided = true;
	else
		VEC_EACH(thread, &look.waits.threads)
			consider(&look, thread);
	waits_free(&look.waits);
}

/* The shell around a program has no cycle, and must not keep a watch running for ever. */
static bool is_served_elsewhere(const struct cycle_search *search, const struct thread_match *match)
{
	const struct plan *plan = search->threads->plan;

	return match->overall->found ||
	       (options_are_automatic(plan->options) && plan->callbacks.count &&
		!frameworks_have_callbacks(search->frameworks));
}

static bool lacks_cycle(const struct cycle_search *search, const struct thread_match *match)
{
	const char *name = match->spec->name;

	if (match->spec->kind != SPEC_CYCLE || match->found ||
	    (name && strcmp(name, "rt") != 0 && strcmp(name, "*") != 0) ||
	    frameworks_have_callbacks_only(search->frameworks))
		return false;
	return search->watches < PATIENCE_WATCHES || !is_served_elsewhere(search, match);
}

bool cycles_want_watch(const struct cycle_search *search)
{
	if (frameworks_are_exclusive(search->frameworks))
		return false;
	if (search->undecided)
		return true;
	TABLE_EACH(const struct followed, followed, &search->threads->followed)
		if (followed->awaits_watch)
			return true;
	VEC_EACH(match, &search->threads->matches)
		if (lacks_cycle(search, match))
			return true;
	return false;
}
