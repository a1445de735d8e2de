/* Which callback each thread runs. */
#ifndef PLAN_THREADS_H
#define PLAN_THREADS_H

#include "plan/state.h"

/* A thread goes to the goal that names it most closely. */
enum claim {
	CLAIM_NONE,
	CLAIM_WORKER, /* we took it for a real-time worker */
	CLAIM_CLASS,  /* thread:rt, thread:* */
	CLAIM_RHYTHM, /* cycle, cycle:rt */
	CLAIM_GLOB,
	CLAIM_NAME,
	CLAIM_TID,
};

bool thread_is_real_time(const struct process_thread *thread);
bool thread_is_alive(pid_t pid, pid_t tid);
enum claim goal_claim(const struct goal *goal, const struct process_thread *thread);

/* The goal of this KIND with the strongest claim, or NULL. */
struct goal *threads_best_goal(struct plan *plan, enum spec_kind kind,
			       const struct process_thread *thread);

/* Finds or adds; NULL when out of memory. */
struct followed *threads_get(struct plan *plan, pid_t pid, pid_t tid);

/* Hands FOLLOWED's choice to the tracer. */
void threads_announce(struct plan *plan, const struct followed *followed);
void threads_drop(struct plan *plan, struct followed *followed);

/* Times each burst of THREAD, in a callback that it shares with others of its name. */
void threads_follow_bursts(struct plan *plan, struct goal *goal, struct followed *followed,
			   const struct process_thread *thread, enum claim claim);

/* Forgets the dead, and applies the thread: specs to the living. */
void threads_update(struct plan *plan, const struct process *process);

#endif
