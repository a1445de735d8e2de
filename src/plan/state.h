/* What the files of this folder share. */
#ifndef PLAN_STATE_H
#define PLAN_STATE_H

#include "base/table.h"
#include "plan/frameworks.h"

#define NO_CALLBACK (-1)

struct modules {
	VEC(struct module *) list;
};

/* How one -c or --mark-on has fared. */
struct goal {
	const struct spec *spec;
	bool is_mark;
	bool implied;	       /* the cycles that a preset, or having no options, stands for */
	bool found, found_end; /* the second for spans */
	bool literal[2];       /* a function has this very name, so it is no glob; by end */
	bool library_seen, thread_seen;
	int callback;	  /* of a span */
	VEC(int) matches; /* the callbacks of a function spec */
};

/* What the plan remembers of a callback; same index. */
struct origin {
	const struct goal *goal;	   /* cycles and threads */
	const struct framework *framework; /* that runs it, if known */
	size_t entry_probe;		   /* functions */
	pid_t pid, tid;			   /* a cycle's latest thread */
};

/* A thread that was chosen, or may be. */
struct followed {
	struct thread_choice choice;
	int claim; /* how specific the goal was that chose it */
	const struct framework *framework;
	struct code_address loop; /* its own function that waits, if a framework started that */
	bool awaits_watch;	  /* a cycle: spec names it, and its wait is still unknown */
	struct wait_identity rival;
	unsigned rival_votes, unsteady_watches;
};

struct hook_probe {
	size_t probe;
	const struct framework *framework;
	const struct hook *hook;
	unsigned hits;
};

struct plan_state {
	const struct cbt_options *options;
	bool automatic; /* neither -c nor --preset */
	VEC(struct goal) goals;
	VEC(struct origin) origins;
	VEC(struct hook_probe) hooks;
	struct table modules;	/* seen */
	struct table functions; /* (module, address) to callback */
	struct table probes;	/* (module, address, role, callback) */
	struct table threads;	/* tid to struct followed */
	struct table texts;	/* names of probes */
	struct table notes;
	struct table scanned;	   /* (pid, module) */
	size_t first_new_callback; /* earlier ones are in the tracer's hands and cannot change */
	unsigned mapped, present;  /* frameworks: as a library, or that or in the executable */
	unsigned active;	   /* those that are followed */
	unsigned served;	   /* those whose application callback is known */
	unsigned postponements;
	bool undecided; /* the last watch was too short to tell */
	bool started;	/* plan_check has passed */
	bool out_of_memory;
};

/* Says each text once. */
void plan_note(struct plan *plan, bool warning, const char *format, ...) PRINTF_LIKE(3, 4);

/* Both copy the name. The first returns the index; a probe that is there already is left out. */
int plan_add_callback(struct plan *plan, const struct callback *callback, struct cbt_error *error);
int plan_add_probe(struct plan *plan, const struct probe *probe, struct cbt_error *error);

/* A callback with SPEC's period, deadline and arguments. */
struct callback callback_of_spec(const struct spec *spec, enum callback_kind kind);

/* VEC_ADD and table_get report to this, and the public call in progress fails at its end. */
void *plan_allocated(struct plan *plan, void *memory);

#endif
