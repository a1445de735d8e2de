/* Whose code a stack is in. These need neither the plan nor the process, only the modules. */
#ifndef FRAMEWORKS_STACK_H
#define FRAMEWORKS_STACK_H

#include "binary/unwind.h"

struct framework;

struct raw_stack {
	const struct code_address *frames; /* innermost first */
	size_t count;			   /* 0 for unknown */
};

/* The framework that made the call at the top of STACK, or NULL if the application did. */
const struct framework *framework_of_stack(const struct raw_stack *stack);

/* The start of the innermost function on STACK that a framework called; no module if none. */
struct code_address framework_callee(const struct raw_stack *stack);

/*
 * True if a finding in a cycle or a thread is a framework's own doing, not the application's. NAME
 * is the syscall or the lock function, or NULL. Of a module it uses only the name and
 * module_symbolise.
 */
bool framework_owns_call(const char *name, const struct raw_stack *stack);

#endif
