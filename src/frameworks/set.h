/* The frameworks of one process. */
#ifndef FRAMEWORKS_SET_H
#define FRAMEWORKS_SET_H

#include "frameworks/hooks.h"
#include "frameworks/stack.h"

struct framework_set {
	struct plan *plan;
	const struct process *process;
	VEC(struct framework_use) uses; /* those that the options allow, by rank */
	struct table modules;		/* seen in this process */
	struct table element_threads;	/* by tid: those that run GStreamer's elements */
	struct hooks hooks;
};

/* Running out of memory is reported to the plan. */
void frameworks_init(struct framework_set *set, struct plan *plan, const struct process *process);
void frameworks_free(struct framework_set *set);

/* Adds what the frameworks that OPTIONS allow may ask of the kernel. */
void frameworks_add_needs(const struct cbt_options *options, struct plan_needs *needs);

void frameworks_add_modules(struct framework_set *set);

/* Once a stream runs: looks for its callback, which was registered before we came. */
void frameworks_find_callbacks(struct framework_set *set);

/* With no options: a framework was found that times all its threads itself. */
bool frameworks_are_exclusive(const struct framework_set *set);

/* With no options: callbacks of a framework without cycles were found, and no other is there. */
bool frameworks_have_callbacks_only(const struct framework_set *set);

/* The thread TID has made the first call of a stage of the framework with this TITLE. */
void frameworks_saw_stage(struct framework_set *set, pid_t tid, const char *title,
			  const struct stage_sighting *stage);

/* For which ordinary threads a pipeline's rate stands in place of a cycle. */
enum pipeline_reach {
	PIPELINE_NONE,
	PIPELINE_OF_ITS_WORKERS, /* those with no clock of their own */
	PIPELINE_OF_PROCESS,
};
enum pipeline_reach frameworks_pipeline_reach(const struct framework_set *set);

/* Whether a wait with this stack is for the input or the output of a pipeline that is probed. */
bool frameworks_wait_for_stream(const struct framework_set *set, const struct raw_stack *stack);

/* Adds to the plan's frame_counts. */
void frameworks_count_frames(struct framework_set *set);

bool frameworks_have_callbacks(const struct framework_set *set);
bool frameworks_have_mapped_preset(const struct framework_set *set);

#endif
