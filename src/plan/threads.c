#include "plan/threads.h"

#include "plan/values.h"

#include <errno.h>
#include <fnmatch.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define POLICY_DEADLINE 6

bool thread_is_real_time(const struct process_thread *thread)
{
	return thread->policy == SCHED_FIFO || thread->policy == SCHED_RR ||
	       thread->policy == POLICY_DEADLINE;
}

bool thread_is_alive(pid_t pid, pid_t tid)
{
	return syscall(SYS_tgkill, pid, tid, 0) == 0 || errno != ESRCH;
}

enum claim goal_claim(const struct goal *goal, const struct process_thread *thread)
{
	const char *name = goal->spec->name;
	enum claim broad = goal->spec->kind == SPEC_CYCLE ? CLAIM_RHYTHM : CLAIM_CLASS;
	uint64_t tid;

	if (!name || strcmp(name, "*") == 0)
		return broad;
	if (strcmp(name, "rt") == 0)
		return thread_is_real_time(thread) ? broad : CLAIM_NONE;
	if (parse_unsigned(name, 10, &tid))
		return tid == (uint64_t)thread->tid ? CLAIM_TID : CLAIM_NONE;
	/* The kernel keeps only the start of a long name. */
	if (strncmp(name, thread->comm, sizeof(thread->comm) - 1) == 0)
		return CLAIM_NAME;
	return fnmatch(name, thread->comm, 0) == 0 ? CLAIM_GLOB : CLAIM_NONE;
}

struct goal *threads_best_goal(struct plan *plan, enum spec_kind kind,
			       const struct process_thread *thread)
{
	enum claim strongest = CLAIM_NONE;
	struct goal *best = NULL;

	VEC_EACH(goal, &plan->state->goals)
		if (goal->spec->kind == kind && goal_claim(goal, thread) > strongest) {
			strongest = goal_claim(goal, thread);
			best = goal;
		}
	return best;
}

struct followed *threads_get(struct plan *plan, pid_t pid, pid_t tid)
{
	struct followed *followed = plan_allocated(
		plan, table_get(&plan->state->threads, &tid, sizeof(tid), sizeof(*followed)));

	if (followed && followed->choice.pid != pid)
		*followed = (struct followed){
			.choice = { .pid = pid, .tid = tid, .callback = NO_CALLBACK },
		};
	return followed;
}

void threads_announce(struct plan *plan, const struct followed *followed)
{
	struct thread_choice *added = plan_allocated(plan, VEC_ADD(&plan->threads));

	if (added)
		*added = followed->choice;
}

void threads_drop(struct plan *plan, struct followed *followed)
{
	if (followed->choice.callback == NO_CALLBACK)
		return;
	followed->choice.callback = NO_CALLBACK;
	followed->claim = CLAIM_NONE;
	threads_announce(plan, followed);
}

static int pool_callback(struct plan *plan, const struct goal *goal,
			 const struct process_thread *thread)
{
	struct callback callback = callback_of_spec(goal->spec, CALLBACK_THREAD);
	struct cbt_error error;
	int index;

	for (size_t i = 0; i < plan->callbacks.count; i++)
		if (plan->state->origins.items[i].goal == goal &&
		    plan->callbacks.items[i].kind == CALLBACK_THREAD &&
		    strcmp(plan->callbacks.items[i].name, thread->comm) == 0)
			return (int)i;
	callback.name = (char *)thread->comm;
	callback.optional = goal->implied;
	index = plan_add_callback(plan, &callback, &error);
	if (index < 0)
		plan_note(plan, true, "some threads are not traced: %s", error.message);
	else
		plan->state->origins.items[index].goal = goal;
	return index;
}

void threads_follow_bursts(struct plan *plan, struct goal *goal, struct followed *followed,
			   const struct process_thread *thread, enum claim claim)
{
	int callback = pool_callback(plan, goal, thread);

	if (callback < 0 || callback == followed->choice.callback)
		return;
	goal->found = true;
	followed->claim = (int)claim;
	followed->choice = (struct thread_choice){ .pid = followed->choice.pid,
						   .tid = thread->tid,
						   .callback = callback };
	threads_announce(plan, followed);
}

static void update_thread(struct plan *plan, pid_t pid, const struct process_thread *thread)
{
	struct goal *bursts = threads_best_goal(plan, SPEC_THREAD, thread);
	struct goal *cycles = threads_best_goal(plan, SPEC_CYCLE, thread);
	struct followed *followed = threads_get(plan, pid, thread->tid);
	enum claim claim = bursts ? goal_claim(bursts, thread) : CLAIM_NONE;
	bool has_cycle;

	if (!followed)
		return;
	has_cycle = followed->choice.callback != NO_CALLBACK &&
		    plan->callbacks.items[followed->choice.callback].kind == CALLBACK_CYCLE;
	if (bursts && (!has_cycle || (int)claim > followed->claim))
		threads_follow_bursts(plan, bursts, followed, thread, claim);
	/* A new thread has its parent's name until it takes its own. */
	else if (!has_cycle && followed->claim >= CLAIM_GLOB)
		threads_drop(plan, followed);
	if (cycles && !has_cycle && goal_claim(cycles, thread) >= CLAIM_GLOB &&
	    goal_claim(cycles, thread) > claim) {
		cycles->thread_seen = true;
		followed->awaits_watch = true;
	} else {
		followed->awaits_watch = false;
	}
}

static void forget_dead(struct plan *plan)
{
	struct table *threads = &plan->state->threads;
	struct followed *next = table_next(threads, NULL);

	while (next) {
		struct followed *followed = next;

		next = table_next(threads, followed);
		if (!thread_is_alive(followed->choice.pid, followed->choice.tid))
			table_remove(threads, followed);
	}
}

void threads_update(struct plan *plan, const struct process *process)
{
	struct plan_needs needs = plan_needs(plan);
	struct process_threads threads = { 0 };

	if (!needs.threads && !needs.waits)
		return;
	forget_dead(plan);
	if (process_list_threads(process, &threads) >= 0)
		VEC_EACH(thread, &threads.list)
			update_thread(plan, process->pid, thread);
	VEC_FREE(&threads.list);
}
