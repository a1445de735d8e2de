/* What is known of each framework, and whose code a stack is in. */
#ifndef PLAN_FRAMEWORKS_H
#define PLAN_FRAMEWORKS_H

#include "plan/plan.h"

enum hook_kind {
	HOOK_REGISTERS,	 /* the argument is the application's callback */
	HOOK_LISTENS,	 /* the argument points to a structure that holds it, at offset */
	HOOK_XRUNS,	 /* the argument is its xrun handler */
	HOOK_CONFIGURES, /* the argument goes to the framework's read_argument */
	HOOK_USES,	 /* likewise, but called often, so retired soon */
	HOOK_SERVES,	 /* callbacks call it, so its stack shows one */
};

/* A public function of a framework that gives the application's callback away. */
struct hook {
	const char *function;
	enum hook_kind kind;
	uint8_t argument, offset;
};

struct framework {
	const char *preset; /* NULL if we only recognise its threads */
	const char *title;
	const char *libraries[4]; /* starts of file names; the first has the public functions */
	struct hook hooks[8];
	bool has_cycles;
	bool covers_backends; /* other frameworks' threads only carry its sound further */
	bool defers_work; /* an ordinary thread in step with its real-time one has the callback */
	bool exclusive;	  /* it times every thread itself: discover nothing beside it */

	/* All optional. LIBRARY has the public functions, and may be the executable. */
	void (*add_probes)(struct plan *plan, struct module *library);
	void (*read_memory)(struct plan *plan, struct process *process,
			    const struct mapping *mapping);
	void (*read_argument)(struct plan *plan, struct process *process, uint64_t argument);
};

/* Nearest to the application first: that is the order of their threads in a report. */
extern const struct framework frameworks[];
extern const size_t framework_count;

unsigned framework_bit(const struct framework *framework);
const struct framework *framework_of_preset(const char *name);
const struct framework *framework_of_module(const struct module *module);
bool framework_is_library(const struct framework *framework, const struct module *module);

/* The framework that made the syscall at the top of STACK, or NULL if the application did. */
const struct framework *framework_of_stack(const struct raw_stack *stack);

/* The start of the innermost function on STACK that a framework called; no module if none. */
struct code_address framework_callee(const struct raw_stack *stack);

#endif
