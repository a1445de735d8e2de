/* Which callback each thread of one process runs. */
#ifndef DISCOVER_THREADS_H
#define DISCOVER_THREADS_H

#include "binary/unwind.h"
#include "plan/match.h"
#include "process/threads.h"

/* A thread goes to the spec that names it most closely. */
enum claim {
	CLAIM_NONE,
	CLAIM_WORKER,	/* we took it for a real-time worker */
	CLAIM_CLASS,	/* thread:rt, thread:* */
	CLAIM_PERIODIC, /* cycle, cycle:rt */
	CLAIM_GLOB,
	CLAIM_NAME,
	CLAIM_TID,
};

/* How a cycle or thread spec has fared in this process. */
struct thread_match {
	const struct spec *spec;
	struct spec_match *overall;
	bool found, thread_seen;
};

/* A thread that was chosen, or may be. */
struct followed {
	struct thread_choice choice;
	const struct thread_match *match; /* that chose it */
	enum claim claim;
	const struct framework *framework;
	struct code_address loop; /* its own function that waits, if a framework started that */
	bool awaits_watch;	  /* a cycle: spec names it, and its wait is still unknown */
	bool is_worker; /* for another thread: it gets no cycle, however steady it looks */
	struct wait_identity rival;
	unsigned rival_votes, unsteady_watches;
	struct thread_time time; /* as of timed_at */
	uint64_t timed_at;
	double running, ready; /* lately, as shares of the time */
};

struct thread_set {
	struct plan *plan;
	const struct process *process;
	VEC(struct thread_match) matches;
	struct table followed; /* by tid */
};

/* Running out of memory is reported to the plan. */
void threads_init(struct thread_set *set, struct plan *plan, const struct process *process);
void threads_free(struct thread_set *set);

/* Forgets the dead, and applies the thread: specs to the living. */
void threads_update(struct thread_set *set);

bool thread_is_real_time(const struct process_thread *thread);
enum claim spec_claim(const struct spec *spec, const struct process_thread *thread);

/* The spec of this KIND with the strongest claim, or NULL. */
struct thread_match *threads_best_match(struct thread_set *set, enum spec_kind kind,
					const struct process_thread *thread);

/* The second adds a thread that is new; NULL when out of memory. */
struct followed *threads_find(const struct thread_set *set, pid_t tid);
struct followed *threads_get(struct thread_set *set, pid_t tid);

/* The thread that lately spent most of its time running or waiting to, if over half; or NULL. */
const struct followed *threads_find_busy(const struct thread_set *set);

bool threads_have_choice(const struct thread_set *set);
bool threads_run_cycle(const struct thread_set *set, const struct followed *followed);

/* Gives FOLLOWED a callback like WANTED, which is still to be announced; false if there is none. */
bool threads_choose(struct thread_set *set, struct followed *followed, struct thread_match *match,
		    struct callback wanted, enum claim claim);

/* Hands FOLLOWED's choice to the tracer. */
void threads_announce(struct thread_set *set, const struct followed *followed);
void threads_drop(struct thread_set *set, struct followed *followed);

/* What a worker's bursts have beyond any thread's. See thread_choice and struct callback. */
struct worker {
	struct wait_identity idle_wait;
	pid_t paced_by;
};

/* Times each burst of THREAD, in a callback that it shares with others of its name. */
void threads_follow_bursts(struct thread_set *set, struct thread_match *match,
			   struct followed *followed, const struct process_thread *thread,
			   enum claim claim, struct worker worker);

#endif
