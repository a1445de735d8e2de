#include "discover/cycles.h"

#include "base/clock.h"
#include "discover/hangs.h"
#include "discover/network.h"
#include "discover/wait_pattern.h"
#include "discover/workers.h"
#include "frameworks/table.h"
#include "plan/leases.h"
#include "process/threads.h"

#include <string.h>
#include <sys/syscall.h>

/* An unclear thread gets this many looks to show a period. */
#define PATIENCE_WATCHES 3
#define LONGEST_PATIENCE_WATCHES 10
/* With fewer, a little jitter hides a period. */
#define WAKEUPS_TO_JUDGE 30
#define MIN_WORKER_WAKEUPS 5
/* Shares of the time: waiting for a core, and that or running. */
#define STARVED 0.25
#define DELAYED 0.1
#define BUSY 0.5
/* With less, it is rather a helper that the callback prods in case there is a slow job to do. */
#define LOAD_OF_A_WORKER 0.02
#define LONGEST_FRAME_NS (SECOND / 4)

/* One watch of one process. */
struct look {
	struct cycle_search *search;
	struct thread_set *threads;
	struct process_waits waits;
	const struct framework *leader; /* the first of those with a periodic thread */
	uint64_t real_time_period;	/* the shortest of a real-time thread, or 0 */
	enum pipeline_reach reach;
	bool has_steady_thread;
	double steady_load; /* the highest of such a thread */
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

static bool is_followed(const struct look *look, const struct thread_waits *thread)
{
	const struct followed *followed = threads_find(look->threads, thread->thread.tid);

	return followed && threads_run_cycle(look->threads, followed);
}

static void follow_cycle(struct look *look, struct thread_match *match, struct followed *followed,
			 const struct thread_waits *thread)
{
	const struct wait_pattern *main = thread->main;
	struct callback callback = callback_of_spec(match->spec, CALLBACK_CYCLE);
	const struct thread_waits *pacer = pacer_of(&look->waits, thread);
	struct plan *plan = look->threads->plan;

	callback.name = (char *)thread->thread.comm;
	callback.framework = main->framework ? main->framework->title : NULL;
	callback.tid = thread->thread.tid;
	if (pacer && is_followed(look, pacer) && main->steady &&
	    periods_agree(main->period_ns, pacer->main->period_ns))
		callback.paced_by = pacer->thread.tid;
	if (!callback.period_ns && main->steady && main->period_ns >= MIN_PERIOD_NS) {
		callback.period_ns = thread->polling.period_ns ?: main->period_ns;
		callback.polls = thread->polling.period_ns;
		callback.period_inferred = true;
	}
	callback.serves_network = callback.period_ns && !main->framework &&
				  serves_network(look->threads->process, thread);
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

/* No stage runs between the segments of an input, but a given rate is that stream's. */
static enum pipeline_reach reach_of_pipeline(const struct look *look)
{
	const struct framework_set *frameworks = look->search->frameworks;

	VEC_EACH(thread, &look->waits.threads)
		if (frameworks->plan->options->period_ns &&
		    frameworks_wait_for_stream(frameworks, &thread->main->stack))
			return PIPELINE_OF_PROCESS;
	return frameworks_pipeline_reach(frameworks);
}

/* A pipeline has queues: its threads need not keep a period, so long as it keeps its rate. */
static bool is_left_to_pipeline(const struct look *look, const struct thread_match *match,
				const struct thread_waits *thread)
{
	const struct framework_set *frameworks = look->search->frameworks;
	const struct wait_pattern *main = thread->main;
	enum pipeline_reach reach = look->reach;

	if (!match->overall->implied)
		return false;
	/* The other end sets that pace, and no stage runs yet while the input is being probed. */
	if (!main->framework && !thread_is_real_time(&thread->thread) &&
	    frameworks_wait_for_stream(frameworks, &main->stack))
		return true;
	if (!reach)
		return false;
	if (table_find(&frameworks->element_threads, &thread->thread.tid, sizeof(pid_t)))
		return true;
	if (main->framework)
		return false;
	/* Some encoders give their whole pool a real-time policy. */
	if (thread_is_real_time(&thread->thread))
		return reach == PIPELINE_OF_PROCESS && !look->leader &&
		       main->wait.syscall == SYS_futex;
	return reach == PIPELINE_OF_PROCESS || !main->steady || main->waker ||
	       main->period_ns > LONGEST_FRAME_NS;
}

/* When a client hangs, its server's complaints about it come at a steady pace too. */
static bool has_real_time_cycle(const struct look *look, const struct framework *framework)
{
	struct process_thread thread;

	TABLE_EACH(const struct followed, followed, &look->threads->followed)
		if (followed->framework == framework &&
		    threads_run_cycle(look->threads, followed) &&
		    process_read_thread(look->threads->process, followed->choice.tid, &thread) &&
		    thread_is_real_time(&thread))
			return true;
	return false;
}

/* Unless it is named, a thread beside the one that makes the sound is a GUI timer or the like. */
static bool is_bystander(const struct look *look, const struct thread_match *match,
			 const struct framework *framework, const struct thread_waits *thread)
{
	const struct wait_pattern *main = thread->main;

	if (framework && main->wait.syscall == SYS_read && !thread_is_real_time(&thread->thread) &&
	    !is_followed(look, thread) && has_real_time_cycle(look, framework))
		return true;
	if (framework)
		return look->leader && look->leader->covers_backends && framework != look->leader;
	if (thread_is_real_time(&thread->thread))
		return false;
	/* A real-time thread that is much slower is rather a watchdog. */
	return look->leader || (match->overall->implied && look->real_time_period &&
				(!main->steady || main->period_ns * 3 > look->real_time_period));
}

static bool preset_admits(const struct framework_set *frameworks, const struct thread_waits *thread)
{
	if (thread->main->framework || thread_is_real_time(&thread->thread))
		return true;
	/* A host that works through plug-ins as fast as it can reads their files at a steady pace.
	 */
	if (options_want_plugins_only(frameworks->plan->options))
		return thread->main->wait.syscall != SYS_read;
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
	return !is_bystander(look, match, thread->main->framework, thread) &&
	       !period_rules_out(look, match, thread) &&
	       (!match->overall->implied || preset_admits(look->search->frameworks, thread));
}

static void follow_bursts(struct look *look, struct thread_match *match, struct followed *followed,
			  const struct thread_waits *thread, struct worker worker)
{
	threads_follow_bursts(look->threads, match, followed, &thread->thread, CLAIM_WORKER,
			      worker);
	followed->framework = thread->main->framework;
	followed->loop = framework_callee(&thread->main->stack);
}

static bool feeds_cycle(const struct look *look, const struct thread_waits *thread)
{
	VEC_EACH(other, &look->waits.threads)
		if (other != thread && is_followed(look, other) && hands_work_to(thread, other))
			return true;
	return false;
}

/*
 * A thread that works for a followed one is timed by burst, since a pool's threads swap their
 * waits. An ordinary one may have a deep buffer, so it gets no deadline. Returns whether it is a
 * worker.
 */
static bool consider_worker(struct look *look, struct thread_match *match,
			    struct followed *followed, const struct thread_waits *thread)
{
	const struct thread_waits *pacer = pacer_of(&look->waits, thread);
	bool has_pacer = pacer && is_followed(look, pacer);
	struct worker worker = { 0 };

	if (!match->overall->implied || thread->main->framework)
		return false;
	if (followed->is_worker)
		return true;
	if (thread_is_real_time(&thread->thread)) {
		if (!has_pacer || thread->main->wait.syscall != SYS_futex ||
		    !works_each_cycle(thread, pacer))
			return false;
		if (thread->load >= LOAD_OF_A_WORKER)
			worker = (struct worker){ idle_wait_of(thread), pacer->thread.tid };
	} else if (!is_bystander(look, match, NULL, thread) ||
		   !(has_pacer || feeds_cycle(look, thread))) {
		return false;
	}
	if (followed->claim == CLAIM_NONE)
		follow_bursts(look, match, followed, thread, worker);
	followed->is_worker = true;
	return true;
}

/* Where no thread is steady, less is enough: it may be all that there is to follow. */
static bool is_starved(const struct look *look, const struct followed *followed)
{
	return followed->ready > (look->has_steady_thread ? STARVED : DELAYED) &&
	       followed->ready > followed->running;
}

/* A slow or starved loop wakes too seldom for a short look, and a lesser timer must not end that.
 */
static bool needs_longer_look(const struct look *look, const struct followed *followed,
			      const struct thread_waits *thread)
{
	if (thread->main->waker || thread->wakeups >= WAKEUPS_TO_JUDGE || look->leader ||
	    look->real_time_period || look->search->watches >= LONGEST_PATIENCE_WATCHES)
		return false;
	return look->has_steady_thread ? thread->wakeups >= look->search->watches * 3UL &&
						 thread->load > look->steady_load
				       : is_starved(look, followed);
}

/* It would be steady if it got its core, or finished in time. Beside others, it may be a GUI. */
static bool has_lost_rhythm(const struct look *look, const struct followed *followed,
			    const struct thread_waits *thread)
{
	bool is_busy = followed->running + followed->ready > BUSY &&
		       (!look->has_steady_thread || thread_is_real_time(&thread->thread));

	return (is_starved(look, followed) || is_busy) && !thread->main->waker &&
	       (thread->main->wakeups >= MIN_WORKER_WAKEUPS ||
		(thread_is_real_time(&thread->thread) && thread->patterns.count == 1 &&
		 thread->main->returns >= MIN_WORKER_WAKEUPS));
}

/* Dropouts can hide the rhythm of an audio library's loop, whose stream declares it anyway. */
static bool is_only_stream(const struct look *look, const struct thread_waits *thread)
{
	return thread->main->framework && !look->has_steady_thread &&
	       !thread_is_real_time(&thread->thread) && thread->main->wakeups >= WAKEUPS_TO_JUDGE;
}

static void consider_unsteady(struct look *look, struct thread_match *match,
			      struct followed *followed, const struct thread_waits *thread)
{
	bool is_named = spec_claim(match->spec, &thread->thread) >= CLAIM_GLOB;
	bool is_worker = match->overall->implied && thread_is_real_time(&thread->thread) &&
			 followed->claim == CLAIM_NONE;
	bool is_in_trouble =
		has_lost_rhythm(look, followed, thread) || is_only_stream(look, thread);

	look->search->undecided |= needs_longer_look(look, followed, thread);
	if (!is_in_trouble && ((!is_named && !is_worker) || thread->wakeups < 2))
		return;
	if (++followed->unsteady_watches < PATIENCE_WATCHES) {
		look->search->undecided = true;
	} else if (is_named || is_in_trouble) {
		follow_cycle(look, match, followed, thread);
	} else if (thread->wakeups >= MIN_WORKER_WAKEUPS) {
		follow_bursts(look, match, followed, thread, (struct worker){ 0 });
	}
}

static void consider(struct look *look, const struct thread_waits *thread)
{
	struct thread_set *threads = look->threads;
	struct thread_match *match = threads_best_match(threads, SPEC_CYCLE, &thread->thread);
	struct followed *followed = threads_get(threads, thread->thread.tid);

	if (!match || !followed)
		return;
	if (is_left_to_pipeline(look, match, thread)) {
		if (followed->claim != CLAIM_NONE && followed->match == match)
			threads_drop(threads, followed);
		return;
	}
	if (threads_run_cycle(threads, followed)) {
		if (!match->spec->name && is_bystander(look, match, followed->framework, thread))
			threads_drop(threads, followed);
		else
			review_wait(threads, followed, thread);
		return;
	}
	if (followed->claim >= spec_claim(match->spec, &thread->thread) ||
	    consider_worker(look, match, followed, thread) || !is_wanted(look, match, thread))
		return;
	if (thread->polling.may_be && look->search->watches < PATIENCE_WATCHES)
		look->search->undecided = true;
	else if (thread->main->steady ||
		 (match->spec->period_ns && serves_network(threads->process, thread)))
		follow_cycle(look, match, followed, thread);
	else
		consider_unsteady(look, match, followed, thread);
}

static void find_leader(struct look *look)
{
	VEC_EACH(thread, &look->waits.threads) {
		uint64_t period = thread->main->period_ns;

		if (!thread->main->steady && !is_followed(look, thread))
			continue;
		look->has_steady_thread = true;
		if (thread->load > look->steady_load)
			look->steady_load = thread->load;
		if (thread->main->steady && !look->leader)
			look->leader = thread->main->framework;
		if (thread_is_real_time(&thread->thread) && period &&
		    (!look->real_time_period || period < look->real_time_period))
			look->real_time_period = period;
	}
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
		const struct followed *followed = threads_find(look->threads, thread->thread.tid);

		if (!thread->main->steady && thread->wakeups >= 2 &&
		    !(followed && has_lost_rhythm(look, followed, thread)))
			promising |=
				framework
					? framework_rank(framework) <= framework_rank(look->leader)
					: !look->leader && thread_is_real_time(&thread->thread);
	}
	return promising && ++look->search->postponements <= PATIENCE_WATCHES;
}

/* Those that work for another come second, once it is known whether that one is followed. */
static void consider_all(struct look *look)
{
	VEC_EACH(thread, &look->waits.threads)
		if (!pacer_of(&look->waits, thread))
			consider(look, thread);
	VEC_EACH(thread, &look->waits.threads)
		if (pacer_of(&look->waits, thread))
			consider(look, thread);
	if (options_are_automatic(look->threads->plan->options)) {
		backlogs_look(&look->search->backlogs, &look->waits);
		hangs_look(look->threads->plan, look->threads->process, &look->waits);
	}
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
	look.reach = reach_of_pipeline(&look);
	search->saw_wakeups |= look.waits.threads.count > 0;
	if (should_postpone(&look))
		search->undecided = true;
	else
		consider_all(&look);
	waits_free(&look.waits);
}

/* The shell around a program has no cycle, and must not keep a watch running for ever. */
static bool is_served_elsewhere(const struct cycle_search *search, const struct thread_match *match)
{
	const struct plan *plan = search->threads->plan;

	return match->overall->found ||
	       (options_are_automatic(plan->options) && plan_has_callbacks(plan) &&
		!frameworks_have_callbacks(search->frameworks));
}

static bool lacks_cycle(const struct cycle_search *search, const struct thread_match *match)
{
	const char *name = match->spec->name;

	if (match->spec->kind != SPEC_CYCLE || match->found ||
	    (name && strcmp(name, "rt") != 0 && strcmp(name, "*") != 0) ||
	    frameworks_have_callbacks_only(search->frameworks) ||
	    (match->overall->implied && search->watches &&
	     frameworks_pipeline_reach(search->frameworks) == PIPELINE_OF_PROCESS))
		return false;
	return search->watches < PATIENCE_WATCHES ||
	       !(is_served_elsewhere(search, match) || threads_find_busy(search->threads));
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
