#include "discover/threads.h"

#include "base/clock.h"
#include "plan/leases.h"
#include "plan/spec.h"
#include "plan/values.h"
#include "process/threads.h"

#include <fnmatch.h>
#include <sched.h>
#include <string.h>

#define POLICY_DEADLINE 6
#define SHORTEST_TIMING_NS (200 * MILLISECOND)
/* The kernel counts a wait for a core only once it is over, so a short stretch can miss it. */
#define LONGEST_TIMING_NS (2 * SECOND)

bool thread_is_real_time(const struct process_thread *thread)
{
	return thread->policy == SCHED_FIFO || thread->policy == SCHED_RR ||
	       thread->policy == POLICY_DEADLINE;
}

enum claim spec_claim(const struct spec *spec, const struct process_thread *thread)
{
	const char *name = spec->name;
	enum claim broad = spec->kind == SPEC_CYCLE ? CLAIM_PERIODIC : CLAIM_CLASS;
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

struct thread_match *threads_best_match(struct thread_set *set, enum spec_kind kind,
					const struct process_thread *thread)
{
	enum claim strongest = CLAIM_NONE;
	struct thread_match *best = NULL;

	VEC_EACH(match, &set->matches)
		if (match->spec->kind == kind && spec_claim(match->spec, thread) > strongest) {
			strongest = spec_claim(match->spec, thread);
			best = match;
		}
	return best;
}

struct followed *threads_find(const struct thread_set *set, pid_t tid)
{
	return table_find(&set->followed, &tid, sizeof(tid));
}

struct followed *threads_get(struct thread_set *set, pid_t tid)
{
	struct followed *followed = plan_allocated(
		set->plan, table_get(&set->followed, &tid, sizeof(tid), sizeof(*followed)));

	if (followed && !followed->choice.tid)
		followed->choice = (struct thread_choice){ .pid = set->process->pid,
							   .tid = tid,
							   .callback = NO_CALLBACK };
	return followed;
}

bool threads_have_choice(const struct thread_set *set)
{
	TABLE_EACH(const struct followed, followed, &set->followed)
		if (followed->choice.callback != NO_CALLBACK)
			return true;
	return false;
}

const struct followed *threads_find_busy(const struct thread_set *set)
{
	const struct followed *busiest = NULL;
	double most = 0.5;

	TABLE_EACH(const struct followed, followed, &set->followed) {
		if (followed->running + followed->ready > most) {
			most = followed->running + followed->ready;
			busiest = followed;
		}
	}
	return busiest;
}

bool threads_run_cycle(const struct thread_set *set, const struct followed *followed)
{
	return followed->choice.callback != NO_CALLBACK &&
	       set->plan->callbacks.items[followed->choice.callback].kind == CALLBACK_CYCLE;
}

bool threads_choose(struct thread_set *set, struct followed *followed, struct thread_match *match,
		    struct callback wanted, enum claim claim)
{
	int callback;

	wanted.pid = set->process->pid;
	callback = leases_take(set->plan, match->overall, &wanted);
	if (callback == NO_CALLBACK)
		return false;
	match->found = match->overall->found = true;
	followed->match = match;
	followed->claim = claim;
	followed->choice = (struct thread_choice){ .pid = wanted.pid,
						   .tid = followed->choice.tid,
						   .callback = callback };
	return true;
}

void threads_announce(struct thread_set *set, const struct followed *followed)
{
	struct thread_choice *added = plan_allocated(set->plan, VEC_ADD(&set->plan->threads));

	if (added)
		*added = followed->choice;
}

void threads_drop(struct thread_set *set, struct followed *followed)
{
	if (followed->choice.callback == NO_CALLBACK)
		return;
	followed->choice.callback = NO_CALLBACK;
	followed->match = NULL;
	followed->claim = CLAIM_NONE;
	threads_announce(set, followed);
}

void threads_follow_bursts(struct thread_set *set, struct thread_match *match,
			   struct followed *followed, const struct process_thread *thread,
			   enum claim claim, struct worker worker)
{
	struct callback callback = callback_of_spec(match->spec, CALLBACK_THREAD);

	if (followed->match == match &&
	    strcmp(set->plan->callbacks.items[followed->choice.callback].name, thread->comm) == 0)
		return;
	callback.name = (char *)thread->comm;
	callback.optional = match->overall->implied;
	callback.paced_by = worker.paced_by;
	if (!threads_choose(set, followed, match, callback, claim))
		return;
	followed->choice.wait = worker.idle_wait;
	followed->choice.by_name = claim == CLAIM_GLOB || claim == CLAIM_NAME;
	threads_announce(set, followed);
}

static void update_time(const struct thread_set *set, struct followed *followed)
{
	uint64_t now = now_ns(), elapsed = now - followed->timed_at;
	struct thread_time time;

	if (elapsed < SHORTEST_TIMING_NS ||
	    !process_read_thread_time(set->process, followed->choice.tid, &time))
		return;
	if (followed->timed_at) {
		followed->running = (double)(time.cpu_ns - followed->time.cpu_ns) / (double)elapsed;
		followed->ready =
			(double)(time.ready_ns - followed->time.ready_ns) / (double)elapsed;
	}
	if (followed->timed_at && elapsed < LONGEST_TIMING_NS)
		return;
	followed->time = time;
	followed->timed_at = now;
}

static void update_thread(struct thread_set *set, const struct process_thread *thread)
{
	struct thread_match *bursts = threads_best_match(set, SPEC_THREAD, thread);
	struct thread_match *cycles = threads_best_match(set, SPEC_CYCLE, thread);
	enum claim claim = bursts ? spec_claim(bursts->spec, thread) : CLAIM_NONE;
	enum claim cycle_claim = cycles ? spec_claim(cycles->spec, thread) : CLAIM_NONE;
	struct followed *followed = threads_get(set, thread->tid);
	bool has_cycle;

	if (!followed)
		return;
	has_cycle = threads_run_cycle(set, followed);
	if (cycles && !has_cycle)
		update_time(set, followed);
	if (bursts && (!has_cycle || claim > followed->claim))
		threads_follow_bursts(set, bursts, followed, thread, claim, (struct worker){ 0 });
	/* A new thread has its parent's name until it takes its own. */
	else if (!has_cycle && followed->claim >= CLAIM_GLOB)
		threads_drop(set, followed);
	followed->awaits_watch = !has_cycle && cycle_claim >= CLAIM_GLOB && cycle_claim > claim;
	if (cycles && followed->awaits_watch)
		cycles->thread_seen = true;
}

static void forget_dead(struct thread_set *set)
{
	struct followed *next = table_next(&set->followed, NULL);

	while (next) {
		struct followed *followed = next;

		next = table_next(&set->followed, followed);
		if (!thread_is_alive(followed->choice.pid, followed->choice.tid))
			table_remove(&set->followed, followed);
	}
}

void threads_update(struct thread_set *set)
{
	struct process_threads threads = { 0 };

	if (!set->matches.count)
		return;
	forget_dead(set);
	if (process_list_threads(set->process, &threads) >= 0)
		VEC_EACH(thread, &threads.list)
			update_thread(set, thread);
	VEC_FREE(&threads.list);
}

void threads_init(struct thread_set *set, struct plan *plan, const struct process *process)
{
	*set = (struct thread_set){ .plan = plan, .process = process };
	VEC_EACH(overall, &plan->matches) {
		struct thread_match *match = spec_names_threads(overall->spec)
						     ? plan_allocated(plan, VEC_ADD(&set->matches))
						     : NULL;

		if (match)
			*match = (struct thread_match){ .spec = overall->spec, .overall = overall };
	}
}

void threads_free(struct thread_set *set)
{
	forget_dead(set);
	TABLE_EACH(struct followed, followed, &set->followed)
		threads_drop(set, followed);
	leases_end(set->plan, set->process->pid);
	table_free(&set->followed);
	VEC_FREE(&set->matches);
}
