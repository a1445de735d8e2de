/* All that is known of a framework. Each is one file of this folder, and one row in table.c. */
#ifndef FRAMEWORKS_FRAMEWORK_H
#define FRAMEWORKS_FRAMEWORK_H

#include "frameworks/use.h"
#include "plan/scopes.h"

/* Every list here ends with a zeroed item. */
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A public function of a framework that gives something away. It has one of the three actions. */
struct hook {
	const char *function;
	uint8_t arguments[PROBE_ARGS]; /* which integer arguments become ARGS, counted from 0 */
	bool is_busy;		       /* called all the time: a few calls must tell us enough */
	bool only_tells; /* it leads to no probe, so a launched thread need not wait there */

	void (*on_call)(struct framework_use *use, const uint64_t *args);
	/* ARGS are those of the entry. A call that leaves by a jump to another module is missed. */
	void (*on_return)(struct framework_use *use, const uint64_t *args, uint64_t result);
	/* CALLER is the function, called by a framework, in which a stream's thread got here. */
	void (*on_caller)(struct framework_use *use, struct code_address caller);
};

/* A syscall or a lock that a framework needs to run its loop: no fault of the application. */
struct own_call {
	const char *name;    /* the finding's */
	const char *library; /* optional: only if this one makes the call */
	bool is_lock;	     /* it counts only in the framework's own threads and loops */
	/* Optional: made through this C library function, it counts below application code too. */
	const char *through;
};

struct framework {
	const char *preset; /* NULL if we only recognise its threads */
	const char *title;
	const char *const *libraries; /* starts of file names; the first has the public functions */
	bool has_cycles;
	bool covers_backends; /* other frameworks' threads only carry its sound further */
	bool exclusive;	      /* it times every thread itself: discover nothing beside it */

	/* The rest is optional. */
	const struct hook *hooks; /* an executable with the first one has the framework built in */
	const struct scope_functions *scopes;
	const struct own_call *own_calls;
	const char *const *loops; /* public functions that run its loop in the caller's thread */
	/* Part of the name of a thread that may only wake an ordinary one, which has the callback.
	 */
	const char *defers_work_from;
	/*
	 * Looks for callbacks that were registered before we came. With cycles, once a stream runs,
	 * in the framework's own module; without, in every module as it is mapped.
	 */
	void (*read_memory)(struct framework_use *use, const struct mapping *mapping);

	/* Of a pipeline. It is shown each module, and names the functions that run stages. */
	void (*add_stages)(struct framework_use *use, struct module *module);
	/* The start of a library's name. A wait in there is for a stage's input or output. */
	const char *stream_library;
	/* A stage has had its first call. */
	void (*saw_stage)(struct framework_use *use, const struct stage_sighting *stage);
	/* Ten times a second, for a framework that counts its frames itself. */
	void (*count_frames)(struct framework_use *use);
	size_t state_size; /* of what it keeps in each use */
};

#endif
