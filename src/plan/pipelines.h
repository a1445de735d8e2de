/* Functions that run the stages of a pipeline, and what else is found out about its stream. */
#ifndef PLAN_PIPELINES_H
#define PLAN_PIPELINES_H

#include "plan/callback.h"

struct plan;
struct plan_needs;

/* Why a process's stream must keep time. */
struct live_sign {
	pid_t pid;
	uint64_t instance;    /* of a stage that sleeps to keep it; or 0 */
	const char *evidence; /* a clause */
};

enum frame_counter {
	COUNTER_OF_RENDERING,
	COUNTER_OF_ENCODER,
	COUNTER_OF_OUTPUT,
};

/* What a program's own counter has gained in `ns`. */
struct frame_count {
	pid_t pid;
	enum frame_counter counter;
	char name[STAGE_NAME_SIZE]; /* of an output */
	uint64_t ns, frame_ns, frames, lost;
	uint64_t first_lost_at;
	uint64_t errors, first_error_at;
};

void pipelines_add_needs(struct plan_needs *needs);

/*
 * Times the stages that the function at WANTED's module and address runs. They share their nodes
 * with those of the callback SIBLING, unless that is NO_CALLBACK. Returns its index, or NO_CALLBACK
 * after a warning.
 */
int pipelines_add_function(struct plan *plan, struct callback wanted, int sibling);

/* Whether any callback is a function that runs stages. */
bool plan_has_stages(const struct plan *plan);

/* Whether anything has been found to time. A stage's function counts only once a stage has run. */
bool plan_has_callbacks(const struct plan *plan);

#endif
