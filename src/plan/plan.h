/*
 * Turns options, and what is seen of the target, into plain data: callbacks, probes and the
 * threads to follow. The lists only grow, so an index stays valid; after each call the tracer puts
 * into effect what is new.
 */
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "binary/sites.h"
#include "binary/unwind.h"
#include "process/process.h"
#include "plan/options.h"

#define PLAN_MAX_CALLBACKS 1024
#define PLAN_MAX_PROBES 16384
#define KEY_SET_SIZE 16

enum callback_kind {
	CALLBACK_FUNCTION,
	CALLBACK_SPAN,
	CALLBACK_CYCLE,
	CALLBACK_THREAD
};

struct key_set {
	uint32_t count, keys[KEY_SET_SIZE];
};

/* What a framework's keys mean. */
struct key_scheme {
	const char *(*label)(uint64_t key); /* NULL for a key with no name */
	struct key_set payload;	 /* only these count as the node's and the clients' bytes */
	struct key_set closing;	 /* these retire the client */
	struct key_set trailing; /* these may follow for the retired client */
};

/* Reports list roots in the order of these. */
struct callback {
	enum callback_kind kind;
	char *name;
	struct module *module; /* NULL for cycles and threads */
	uint64_t address;      /* of a function */
	uint64_t period_ns, deadline_ns;
	double deadline_share;
	bool period_inferred;
	bool never_periodic; /* infer no period: it is driven by events */
	bool optional;	     /* chosen by us: leave it out of reports if it never runs */
	struct arg_choice key, client, bytes;
	const struct key_scheme *scheme;
	bool tail_jumps, leaves_unseen; /* see struct exit_sites */
};

enum probe_role {
	PROBE_ENTER,	    /* of callback; args are its key, client and bytes */
	PROBE_RETURN,	    /* one of callback's exit sites */
	PROBE_BEGIN,	    /* of a span; args as for PROBE_ENTER */
	PROBE_END,	    /* of a span */
	PROBE_SCOPE_START,  /* OBS's profile_start; args[0] is the name */
	PROBE_SCOPE_END,    /* likewise */
	PROBE_SCOPE_PERIOD, /* profile_register_root; args are the name and the period */
	PROBE_MARK,	    /* name goes on the timeline */
	PROBE_ALLOC,	    /* name is the finding's */
	PROBE_LOCK,	    /* likewise */
	PROBE_WATCH_ARGS,   /* every hit goes to plan_saw_arguments; a launched process is held */
	PROBE_WATCH_STACK,  /* hits go to plan_saw_stack, rate-limited, until it is retired */
};

#define PROBE_ARGS 3

/* It applies to every traced process that maps the module. */
struct probe {
	enum probe_role role;
	struct module *module;
	struct entry_site site; /* for returns and USDT probes, only the address */
	uint64_t semaphore_offset;
	int callback; /* or -1 */
	const char *name;
	struct arg_location args[PROBE_ARGS];
	bool retired; /* set by the plan once it has seen enough; the tracer then removes it */
};

/* Tells a thread's periodic wait from its other syscalls. */
struct wait_identity {
	uint64_t object; /* the futex address / 8, or the descriptor; 0 for sleeps and polls */
	uint64_t sp;	 /* the stack pointer, which tells call paths apart */
	uint32_t syscall, operation; /* the futex or ioctl operation, or 0 */
};

/* From now on TID runs CALLBACK. A later choice for the same thread replaces this one. */
struct thread_choice {
	pid_t pid, tid;
	int callback;		   /* a CALLBACK_CYCLE or CALLBACK_THREAD; -1 for none any more */
	struct wait_identity wait; /* cycles only */
	bool only_when_blocking;   /* a wait that does not sleep is part of the cycle */
};

struct plan_note {
	bool warning;
	char *text;
};

struct plan {
	VEC(struct callback) callbacks;
	VEC(struct probe) probes;
	VEC(struct thread_choice) threads;
	VEC(struct plan_note) notes;
	struct plan_state *state; /* private to this folder */
};

/* OPTIONS must outlive the plan. */
struct plan *plan_new(const struct cbt_options *options, struct cbt_error *error);
void plan_free(struct plan *plan);

/* What the plan may ever ask for, known from the options alone; it decides what is loaded. */
struct plan_needs {
	bool probes, waits, threads, scopes;
	bool extras; /* probes on more than a function's two ends, or that read its arguments */
};
struct plan_needs plan_needs(const struct plan *plan);

/*
 * Looks at the modules that it has not seen yet. Call it whenever code was mapped; in a launched
 * process that is before the module is relocated.
 */
int plan_add_modules(struct plan *plan, struct process *process, struct cbt_error *error);

/* Chooses threads by name, id or policy. Call it when threads may have come, gone or changed. */
int plan_add_threads(struct plan *plan, struct process *process, struct cbt_error *error);

struct raw_stack {
	const struct code_address *frames;
	size_t count; /* 0 for unknown */
};

/* One return from a syscall that can wait. */
struct wait_sample {
	pid_t tid;
	struct wait_identity wait;
	uint64_t returned_at;
	uint64_t sleeps, cpu_ns; /* the thread's totals so far */
	struct raw_stack stack;
};

/* A short look at a process: for each thread, its first WATCH_MAX_SAMPLES waits, in order. */
#define WATCH_MAX_SAMPLES 256
struct watch {
	VEC(struct wait_sample) samples;
	uint64_t duration_ns;
};

/* Chooses cycles, and busy real-time workers, from WATCH. It may be called again and again. */
int plan_add_watch(struct plan *plan, struct process *process, const struct watch *watch,
		   struct cbt_error *error);

/* True while a longer or another watch could give what the options ask for and is missing. */
bool plan_wants_watch(const struct plan *plan);

void plan_saw_arguments(struct plan *plan, struct process *process, size_t probe,
			const uint64_t args[PROBE_ARGS]);
void plan_saw_stack(struct plan *plan, struct process *process, size_t probe, pid_t tid,
		    const struct raw_stack *stack);

/*
 * After the first look at an attached process: fails, with the nearest names or a pointer to
 * `list`, if a spec or preset can never match. What may still come, such as a library, is a note.
 */
int plan_check(struct plan *plan, struct process *process, struct cbt_error *error);

/* The INDEXth spec that has matched nothing so far, or NULL. */
const struct spec *plan_unmatched_spec(const struct plan *plan, size_t index);

/* At the end: a spec that was misspelt must not look like a function that was never called. */
void plan_note_unmatched(struct plan *plan, const struct process *process);

/* Marks the callbacks that need not run, since each spec that names them has a match that RAN. */
void plan_find_spare(const struct plan *plan, const bool *ran, bool *spare);

/* One line that says what was chosen, such as "cycle of mixxx (tid 7, every 5.33 ms, inferred)". */
void plan_describe(const struct plan *plan, char *text, size_t size);

/* True if a syscall inside a cycle is the framework's own doing, not the application's. */
bool plan_is_framework_call(const struct plan *plan, const char *syscall,
			    const struct raw_stack *stack);

/* The period of an OBS root that registered before we came, from its name; 0 for none. */
uint64_t plan_scope_period(const char *name);

/* Writes `cbtrace list`. WATCH is NULL without the privilege to take one. */
int plan_list(struct process *process, const struct watch *watch, const char *glob, FILE *out,
	      struct cbt_error *error);

#endif
