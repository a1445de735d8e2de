#include "plan/cycles.h"

#include "plan/presets.h"
#include "plan/rhythm.h"
#include "plan/threads.h"

#include <string.h>

/* An unclear thread gets this many looks to show a rhythm. */
#define PATIENCE_WATCHES 3
#define MIN_WORKER_WAKEUPS 5

/* One watch of one process. */
struct look {
	struct plan *plan;
	const struct process *process;
	struct rhythms rhythms;
	const struct framework *leader; /* the first of those with a periodic thread */
};

static bool has_cycle(const struct plan *plan, const struct followed *followed)
{
	return followed->choice.callback != NO_CALLBACK &&
	       plan->callbacks.items[followed->choice.callback].kind == CALLBACK_CYCLE;
}

/* A stream that restarts on a new thread goes on in the node of the old one. */
static int find_orphan(const struct plan *plan, const struct goal *goal,
		       const struct thread_rhythms *thread)
{
	for (size_t i = 0; i < plan->callbacks.count; i++) {
		const struct callback *callback = &plan->callbacks.items[i];
		const struct origin *origin = &plan->state->origins.items[i];

		if (callback->kind == CALLBACK_CYCLE && origin->goal == goal &&
		    origin->framework == thread->main->framework &&
		    strcmp(callback->name, thread->thread.comm) == 0 &&
		    (origin->tid == thread->thread.tid ||
		     !thread_is_alive(origin->pid, origin->tid)))
			return (int)i;
	}
	return NO_CALLBACK;
}

static int add_cycle_callback(struct plan *plan, const struct goal *goal,
			      const struct thread_rhythms *thread)
{
	struct callback callback = callback_of_spec(goal->spec, CALLBACK_CYCLE);
	struct cbt_error error;
	int index;

	callback.name = (char *)thread->thread.comm;
	if (!callback.period_ns && thread->main->steady &&
	    thread->main->period_ns >= MIN_PERIOD_NS) {
		callback.period_ns = thread->main->period_ns;
		callback.period_inferred = true;
	}
	index = plan_add_callback(plan, &callback, &error);
	if (index < 0)
		plan_note(plan, true, "some threads are not traced: %s", error.message);
	return index;
}

static void take_wait(struct plan *plan, struct followed *followed, const struct rhythm *rhythm)
{
	followed->choice.wait = rhythm->wait;
	followed->choice.only_when_blocking = rhythm->only_when_blocking;
	followed->framework = rhythm->framework;
	followed->loop = framework_callee(&rhythm->stack);
	followed->rival_votes = 0;
	followed->awaits_watch = false;
	threads_announce(plan, followed);
}

static void follow_cycle(struct look *look, struct goal *goal, struct followed *followed,
			 const struct thread_rhythms *thread)
{
	struct plan *plan = look->plan;
	int index = find_orphan(plan, goal, thread);

	if (index == NO_CALLBACK)
		index = add_cycle_callback(plan, goal, thread);
	if (index < 0)
		return;
	plan->state->origins.items[index] = (struct origin){
		.goal = goal,
		.framework = thread->main->framework,
		.pid = look->process->pid,
		.tid = thread->thread.tid,
	};
	goal->found = true;
	followed->claim = (int)goal_claim(goal, &thread->thread);
	followed->choice.callback = index;
	take_wait(plan, followed, thread->main);
	if (plan->state->started)
		plan_note(plan, false, "following the cycle of %s (tid %d)", thread->thread.comm,
			  thread->thread.tid);
}

/* A thread that is stuck in its callback may poll there steadily, so a deeper wait must last. */
static void review_wait(struct plan *plan, struct followed *followed,
			const struct thread_rhythms *thread)
{
	const struct rhythm *main = thread->main;
	const struct thread_choice *choice = &followed->choice;
	const struct rhythm *current = rhythm_of_wait(thread, &choice->wait);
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
		take_wait(plan, followed, main);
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

static bool preset_admits(const struct plan *plan, const struct thread_rhythms *thread)
{
	const struct plan_state *state = plan->state;

	if (thread->main->framework || thread_is_real_time(&thread->thread))
		return true;
	/* Beside a framework that has no cycles, such as a server's, a timer is just a timer. */
	if (state->automatic)
		return !presets_have_callbacks_only(plan);
	/* A preset's framework may be linked into the executable, where no stack can tell. */
	return (state->options->presets & state->mapped) == 0;
}

/* With several periodic threads, a given period says which of them `cycle` means. */
static bool period_rules_out(const struct look *look, const struct goal *goal,
			     const struct thread_rhythms *thread)
{
	uint64_t period = goal->spec->period_ns;

	if (!period || periods_agree(period, thread->main->period_ns))
		return false;
	VEC_EACH(other, &look->rhythms.threads)
		if (other->main->steady && periods_agree(period, other->main->period_ns))
			return true;
	return goal->found;
}

static bool is_wanted(const struct look *look, const struct goal *goal,
		      const struct thread_rhythms *thread)
{
	if (goal->spec->name)
		return true;
	return !is_bystander(look, thread->main->framework, &thread->thread) &&
	       !period_rules_out(look, goal, thread) &&
	       (!goal->implied || preset_admits(look->plan, thread));
}

static void consider_unsteady(struct look *look, struct goal *goal, struct followed *followed,
			      const struct thread_rhythms *thread)
{
	bool is_named = goal_claim(goal, &thread->thread) >= CLAIM_GLOB;
	bool is_worker = goal->implied && thread_is_real_time(&thread->thread) &&
			 followed->claim == CLAIM_NONE;

	if ((!is_named && !is_worker) || thread->wakeups < 2)
		return;
	if (++followed->unsteady_watches < PATIENCE_WATCHES) {
		look->plan->state->undecided = true;
	} else if (is_named) {
		follow_cycle(look, goal, followed, thread);
	} else if (thread->wakeups >= MIN_WORKER_WAKEUPS) {
		threads_follow_bursts(look->plan, goal, followed, &thread->thread, CLAIM_WORKER);
		followed->framework = thread->main->framework;
		followed->loop = framework_callee(&thread->main->stack);
	}
}

static void consider(struct look *look, const struct thread_rhythms *thread)
{
	struct plan *plan = look->plan;
	struct goal *goal = threads_best_goal(plan, SPEC_CYCLE, &thread->thread);
	struct followed *followed = threads_get(plan, look->process->pid, thread->thread.tid);

	if (!goal || !followed)
		return;
	if (has_cycle(plan, followed)) {
		if (!goal->spec->name && is_bystander(look, followed->framework, &thread->thread))
			threads_drop(plan, followed);
		else
			review_wait(plan, followed, thread);
		return;
	}
	if (followed->claim >= (int)goal_claim(goal, &thread->thread) ||
	    !is_wanted(look, goal, thread))
		return;
	if (thread->main->steady)
		follow_cycle(look, goal, followed, thread);
	else
		consider_unsteady(look, goal, followed, thread);
}

static void find_leader(struct look *look)
{
	VEC_EACH(thread, &look->rhythms.threads)
		if (thread->main->steady && !look->leader)
			look->leader = thread->main->framework;
	TABLE_EACH(struct followed, followed, &look->plan->state->threads)
		if (followed->choice.pid == look->process->pid && followed->framework &&
		    has_cycle(look->plan, followed) &&
		    (!look->leader || followed->framework < look->leader))
			look->leader = followed->framework;
}

/* Reports list threads as they were chosen, so the first choice waits for the main candidate. */
static bool should_postpone(const struct look *look)
{
	struct plan_state *state = look->plan->state;
	bool promising = false;

	VEC_EACH(goal, &state->goals)
		if (goal->spec->kind == SPEC_CYCLE && goal->found)
			return false;
	VEC_EACH(thread, &look->rhythms.threads) {
		const struct framework *framework = thread->main->framework;

		if (!thread->main->steady && thread->wakeups >= 2)
			promising |=
				framework ? !look->leader || framework <= look->leader
					  : !look->leader && thread_is_real_time(&thread->thread);
	}
	return promising && ++state->postponements <= PATIENCE_WATCHES;
}

void cycles_choose(struct plan *plan, const struct process *process, const struct watch *watch)
{
	struct look look = { .plan = plan, .process = process };

	plan->state->undecided = false;
	if (presets_are_exclusive(plan))
		return;
	plan->state->out_of_memory |= !rhythms_measure(&look.rhythms, process, watch);
	find_leader(&look);
	if (should_postpone(&look))
		plan->state->undecided = true;
	else
		VEC_EACH(thread, &look.rhythms.threads)
			consider(&look, thread);
	rhythms_free(&look.rhythms);
}

bool plan_wants_watch(const struct plan *plan)
{
	const struct plan_state *state = plan->state;

	if (presets_are_exclusive(plan))
		return false;
	if (state->undecided)
		return true;
	TABLE_EACH(struct followed, followed, &state->threads)
		if (followed->awaits_watch)
			return true;
	VEC_EACH(goal, &state->goals) {
		const char *name = goal->spec->name;

		if (goal->spec->kind == SPEC_CYCLE && !goal->found &&
		    (!name || strcmp(name, "rt") == 0 || strcmp(name, "*") == 0) &&
		    !(goal->implied && presets_have_callbacks_only(plan)))
			return true;
	}
	return false;
}
