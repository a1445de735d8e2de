/* Something whose calls are timed. */
#ifndef PLAN_CALLBACK_H
#define PLAN_CALLBACK_H

#include "abi/stages.h"
#include "plan/options.h"

#define NO_CALLBACK (-1)
#define KEY_SET_SIZE 16

struct module;
struct process;

enum callback_kind {
	CALLBACK_FUNCTION,
	CALLBACK_SPAN,
	CALLBACK_CYCLE,
	CALLBACK_THREAD,
	CALLBACK_SYSCALL, /* always a root, and never judged */
	CALLBACK_SCOPE /* a program's own named brackets: each instance is a name, and they nest */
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
	const char *framework; /* the title of the one that runs it, or NULL */
	struct module *module; /* NULL for cycles, threads and syscalls */
	uint64_t address;      /* of a function */
	pid_t pid;	       /* the one process of a cycle or thread; otherwise 0: see plan.h */
	pid_t tid;	       /* a cycle's latest thread */
	/*
	 * The traced thread that hands this one its work, or 0. Unless it has a clock of its own,
	 * it takes that thread's period, deadline and period_source, and has no gaps.
	 */
	pid_t paced_by;
	uint64_t period_ns, deadline_ns;
	double deadline_share;
	bool period_inferred;
	bool polls;	     /* most of its calls only look at the clock, so they show no period */
	bool never_periodic; /* infer no period: it is driven by events */
	bool serves_network; /* its calls come with packets, so there is no gap between them */
	bool optional;	     /* chosen by us: leave it out of reports if it never runs */
	bool named;	     /* by its very name or address, and no glob */
	bool is_plugin;	     /* a process function: the catalogue names its instances */
	bool withdrawn;	     /* its probes have been taken out of a process */
	bool is_spare;	     /* kept for a thread name that is still to come */
	struct arg_choice key, client, bytes;
	struct arg_choice instance; /* each of its values has a node of its own */
	const struct key_scheme *scheme;
	/* Of a function that runs stages. Its name, if not empty, goes before each stage's own. */
	struct stage_setup stage;
	bool tail_jumps, leaves_unseen; /* see struct exit_sites */
	bool leaves_by_branches;	/* its exits are cheap already: see struct last_branches */

	/* Optional. False if VALUE has no name yet. TEXT is the target's, and may be any bytes. */
	bool (*name_instance)(const struct process *process, uint64_t value, char *text,
			      size_t size);
	/* Optional. The period that a root instance's name declares; 0 for none. */
	uint64_t (*period_of_name)(const char *name);
	/* Optional. How the name of the root begins whose period this root shares; or NULL. */
	const char *(*pacer_of_name)(const char *name);
};

/* A callback with SPEC's period, deadline and arguments. */
static inline struct callback callback_of_spec(const struct spec *spec, enum callback_kind kind)
{
	return (struct callback){
		.kind = kind,
		.period_ns = spec->period_ns,
		.deadline_ns = spec->deadline_ns,
		.deadline_share = spec->deadline_share,
		.key = spec->key,
		.client = spec->client,
		.bytes = spec->bytes,
		.instance = spec->instance,
	};
}

#endif
