/*
 * What matters in one process: its code, its frameworks and its threads. Each call may add to the
 * plan, which the caller then puts into effect.
 */
#ifndef DISCOVER_DISCOVERY_H
#define DISCOVER_DISCOVERY_H

#include "discover/watch.h"
#include "plan/needs.h"
#include "process/process.h"

struct discovery;

/* What the plan and the discoveries of any process may ever ask for; it decides what is loaded. */
struct plan_needs discovery_needs(const struct plan *plan);

/* It looks at nothing yet. PLAN and PROCESS must outlive it. */
struct discovery *discovery_new(struct plan *plan, const struct process *process,
				struct cbt_error *error);

/*
 * The process has left the trace, or runs another program. Queues the end of the choices of its
 * threads that still live, and leaves their callbacks to others. NULL is allowed.
 */
void discovery_free(struct discovery *discovery);

/*
 * Looks at the modules that it has not seen yet. Call it whenever code was mapped; in a launched
 * process that is before the module is relocated.
 */
int discovery_add_modules(struct discovery *discovery, struct cbt_error *error);

/* Chooses threads by name, id or policy. Call it when threads may have come, gone or changed. */
int discovery_add_threads(struct discovery *discovery, struct cbt_error *error);

/* Chooses cycles, and busy real-time workers, from WATCH. It may be called again and again. */
int discovery_add_watch(struct discovery *discovery, const struct watch *watch,
			struct cbt_error *error);

/* True while a longer or another watch could give what the options ask for and is missing. */
bool discovery_wants_watch(const struct discovery *discovery);

/*
 * Whether the plan's probe of this index belongs in this process now. Only hooks ever do not: each
 * process asks for its own, and gives up a busy one when it has seen enough. So the answer may
 * change with any call above or below, also for a probe that the plan has had for long.
 */
bool discovery_wants_probe(const struct discovery *discovery, size_t probe);

/* Hits of a PROBE_WATCH_ARGS and of a PROBE_WATCH_STACK, in each thread's own order. */
void discovery_saw_arguments(struct discovery *discovery, size_t probe, pid_t tid,
			     const uint64_t args[PROBE_ARGS]);
void discovery_saw_stack(struct discovery *discovery, size_t probe, pid_t tid,
			 const struct raw_stack *stack, uint64_t argument);

/* A callback has had its first call with this instance. */
void discovery_saw_instance(struct discovery *discovery, int callback, uint64_t value);

/* A stage of a pipeline has had its first call, by way of CALLBACK. */
void discovery_saw_stage(struct discovery *discovery, pid_t tid, int callback, uint64_t instance,
			 const char *name);

/* Queues in the plan what the program's own counters of frames have gained. */
void discovery_count_frames(struct discovery *discovery);

/* For work that is spread over time. Call it often. */
void discovery_tick(struct discovery *discovery);

/*
 * After the first look at an attached process: fails, with the nearest names or a pointer to
 * `list`, if a spec or preset can never match. What may still come, such as a library, is a note.
 */
int discovery_check(struct discovery *discovery, struct cbt_error *error);

/* One line that says what was chosen, such as "cycle of mixxx (tid 7, every 5.33 ms, inferred)". */
void discovery_describe(const struct discovery *discovery, char *text, size_t size);

#endif
