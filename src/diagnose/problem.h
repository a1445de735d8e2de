/* One cause of glitches, or one risk, and the ways to fill it in. */
#ifndef DIAGNOSE_PROBLEM_H
#define DIAGNOSE_PROBLEM_H

#include "model/meaning.h"
#include "model/words.h"

#define MAX_EVIDENCE 12
/* The kind that any family gives where its evidence does not decide. */
#define UNEXPLAINED "unexplained"

/* The sentences and names that a verdict makes up. */
struct texts {
	struct table table;
	bool out_of_memory; /* for the whole verdict */
};

/* Lives as long as TEXTS; empty when out of memory. */
const char *texts_format(struct texts *texts, const char *format, ...) PRINTF_LIKE(2, 3);

/* NULL and 0 for unknown. */
struct blame {
	const char *name; /* what a user calls it */
	int pid, tid;
	const char *comm, *module, *function;
	const struct node *callback; /* if the name is that of one */
};

struct problem_evidence {
	const char *name;
	const char *text; /* or NULL for the number */
	uint64_t number;
};

struct problem {
	const char *kind;
	uint64_t count;		   /* of glitches, with those that one stall caused as one */
	uint64_t late_calls, gaps; /* all that it explains */
	uint64_t lost_ns;	   /* how long its glitches lasted */
	bool dominates;		   /* by that time, over all other problems */
	bool is_background;	   /* the host's, and another problem lost more time */
	const char *summary, *advice;
	struct blame blame;
	struct problem_evidence evidence[MAX_EVIDENCE];
	size_t evidence_count;
	const struct call *worst;	      /* among the snapshot's late calls, or NULL */
	const struct glitch *glitch;	      /* its worst, if it is a graph's; or NULL */
	const struct open_call *stuck;	      /* or NULL */
	const struct thread_activity *thread; /* if no call shows it, but this does */
	const struct pipeline *pipeline;      /* likewise */
	const struct incident *ending;	      /* of a process that was killed; or NULL */
};

typedef VEC(struct problem) problem_list;

/* What the verdict says of one late call: the words of the problem that it belongs to. */
struct call_verdict {
	const char *kind, *blame, *advice;
};

/* What a family of problems is asked to explain, and what it may consult. */
struct stall {
	const struct cbt_snapshot *snapshot;
	const struct call *call; /* its cause is the part that was unusual */
	const struct node *node;
	const struct thread_info *thread; /* NULL if it is not known */
	const char *name;		  /* the node's */
	struct texts *texts;
};

/* Sets the kind and the summary, and returns true. */
bool problem_is(struct problem *problem, const struct stall *stall, const char *kind,
		const char *format, ...) PRINTF_LIKE(4, 5);

/* The stalled thread, under the name NAME, in the code of the call's stack. */
void blame_own_code(struct problem *problem, const struct stall *stall, const char *name);
/* The same, under the name of CALLBACK. */
void blame_callback(struct problem *problem, const struct stall *stall,
		    const struct node *callback);
/* THREAD, in the code of STACK, which may be NULL. */
void blame_thread(struct problem *problem, const struct thread_info *thread,
		  const struct stack *stack);

/* Each adds nothing for NULL, or past MAX_EVIDENCE. */
void evidence_number(struct problem *problem, const char *name, uint64_t number);
void evidence_text(struct problem *problem, const char *name, const char *text);

/* The call's culprit as it stands in a sentence. */
const char *culprit_text(const struct stall *stall);

bool problem_explains(const struct problem *problem, const struct call_verdict *call);

bool ran_callbacks(const struct cbt_snapshot *snapshot, int pid);

void problem_append(problem_list *list, const struct problem *problem, struct texts *texts);

#endif
