/*
 * What is to be traced, as plain data: callbacks, probes and the threads to follow. One plan serves
 * all processes of a trace, and each has a discovery that adds to it. After each call of a
 * discovery, the tracer puts into effect what is new.
 *
 * Functions, spans and scopes are plan-wide, and their pid is 0. The callback of a cycle or a
 * thread belongs to one process. So that many short lives need few callbacks, a process takes over
 * one that a dead process left, or at worst shares one: see leases.h. Its pid is then 0 for good.
 * This and its tid are all that ever changes in a callback once it is in effect, and only together
 * with a thread_choice that names the callback: read them afresh for each snapshot. A spare gets
 * its name and pid before its first call is counted.
 */
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "base/meter.h"
#include "base/table.h"
#include "plan/pipelines.h"
#include "plan/probe.h"
#include "plugins/catalogue.h"
#include "process/threads.h"

#define PLAN_MAX_CALLBACKS 1024
#define PLAN_MAX_PROBES 16384

/* Tells a thread's periodic wait from its other syscalls. */
struct wait_identity {
	uint64_t object; /* the descriptor, or the futex address / 8; 0 for none, or any futex */
	uint64_t sp;	 /* the stack pointer, which tells call paths apart */
	uint32_t syscall, operation; /* the futex or ioctl operation, or 0 */
};

/* From now on TID runs CALLBACK. A later choice for the same thread replaces this one. */
struct thread_choice {
	pid_t pid, tid;
	int callback; /* a CALLBACK_CYCLE or CALLBACK_THREAD, or NO_CALLBACK */
	/* A cycle's wait. For bursts, a futex operation: then only a sleep in that one ends them.
	 */
	struct wait_identity wait;
	bool by_name;		 /* a thread: spec matches its name */
	bool only_when_blocking; /* a wait that does not sleep is part of the cycle */
};

/* A thread whose input is always there already, so that its main wait is part of its work. */
struct backlog {
	pid_t tid, producer; /* the second may be 0 */
	uint32_t stack;	     /* the id of that wait's */
	bool may_take_all;   /* nothing counts its input, so it may empty the queue in each round */
};

/* A thread that sleeps on a mutex, and was not seen to do anything else. */
struct hang {
	pid_t pid;
	struct process_thread thread, holder;
};

struct plan_note {
	bool warning;
	char *text;
};

struct plan {
	const struct cbt_options *options;
	struct meter *meter; /* the tracer's, or NULL */

	/* These only grow, so an index stays valid. */
	VEC(struct callback) callbacks;
	VEC(struct probe) probes;
	VEC(struct plan_note) notes;
	VEC(struct backlog) backlogs;
	VEC(struct hang) hangs;
	VEC(struct live_sign) live_signs;

	/* Queues: the tracer applies these in order, and sets the count to 0. */
	VEC(struct thread_choice) threads;
	VEC(struct frame_count) frame_counts;

	struct spec any_cycle;		/* what no option, or a preset, implies */
	VEC(struct spec_match) matches; /* match.c's */
	VEC(struct lease) leases;	/* leases.c's */
	struct table modules, symbols;	/* modules.c's */
	struct table functions;		/* functions.c's */
	struct table plugin_hooks;	/* discover/plugins/hooks.c's */
	struct catalogue catalogue;
	/* New instances at an old one's address, unseen by BPF. The tracer catalogues them. */
	VEC(struct known_instance) successors;
	size_t missed_plugins; /* how often one could not be probed; the tracer sets it to 0 */
	bool targets_wait; /* for our probes, at new code and at each hook: they were launched */
	struct table probe_indexes, texts, said;
	size_t committed; /* so many callbacks are in the tracer's hands, and keep their settings */
	bool announces;	  /* the user was told what is traced, so say what joins */
	bool stages_ran;
	bool out_of_memory;
};

/* OPTIONS must outlive the plan. */
struct plan *plan_new(const struct cbt_options *options, struct cbt_error *error);
void plan_free(struct plan *plan);

/* Says each text once. */
void plan_note(struct plan *plan, bool warning, const char *format, ...) PRINTF_LIKE(3, 4);

/* A copy that lives as long as the plan; NULL when out of memory. */
char *plan_keep_text(struct plan *plan, const char *text);

/* Both copy the name. The first returns the index; a probe that is there already is left out. */
int plan_add_callback(struct plan *plan, const struct callback *callback, struct cbt_error *error);
int plan_add_probe(struct plan *plan, const struct probe *probe, struct cbt_error *error);

/* Whether so many more probes fit, for those that make sense only together. */
bool plan_has_room(const struct plan *plan, size_t probes, struct cbt_error *error);

/* The index of the probe with PROBE's place, role and callback, or -1. */
int plan_find_probe(const struct plan *plan, const struct probe *probe);

/* Returns MEMORY. If that is NULL, the next plan_commit fails. */
void *plan_allocated(struct plan *plan, void *memory);

/* Ends a round of changes, before the tracer sees them. */
int plan_commit(struct plan *plan, struct cbt_error *error);

#endif
