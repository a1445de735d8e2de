#include "frameworks/stack.h"

#include "binary/symbolise.h"
#include "frameworks/table.h"

#include <string.h>

#define MAX_INLINED 16

/* Code that acts for whoever called it. */
static bool is_runtime(const struct module *module)
{
	static const char *const runtimes[] = { "libc.so",   "libc-2.",	  "libpthread", "librt.so",
						"libstdc++", "libc++.so", "ld-musl",	"[vdso]" };

	for (size_t i = 0; i < ARRAY_LENGTH(runtimes); i++)
		if (module_name_starts(module, runtimes[i]))
			return true;
	return false;
}

/* The innermost frame of the application's code, or the count. */
static size_t find_application(const struct raw_stack *stack)
{
	size_t i = 0;

	while (i < stack->count && (is_runtime(stack->frames[i].module) ||
				    framework_of_module(stack->frames[i].module)))
		i++;
	return i;
}

const struct framework *framework_of_stack(const struct raw_stack *stack)
{
	const struct framework *nearest = NULL;

	for (size_t i = find_application(stack); i--;) {
		const struct framework *framework = framework_of_module(stack->frames[i].module);

		if (framework_rank(framework) < framework_rank(nearest))
			nearest = framework;
	}
	return nearest;
}

static const struct code_address *find_called_back(const struct raw_stack *stack)
{
	for (size_t i = 0; i + 1 < stack->count; i++) {
		const struct code_address *frame = &stack->frames[i];

		if (frame->module && !framework_of_module(frame->module) &&
		    !is_runtime(frame->module) && framework_of_module(frame[1].module))
			return frame;
	}
	return NULL;
}

struct code_address framework_callee(const struct raw_stack *stack)
{
	const struct code_address *frame = find_called_back(stack);
	uint64_t start, size;

	if (!frame)
		return (struct code_address){ 0 };
	if (!module_function_bounds(frame->module, frame->address - frame->returned, &start, &size))
		start = frame->address;
	return (struct code_address){ frame->module, start, 0 };
}

/* With its debug data, the C library's functions have prefixes, as in __new_sem_post. */
static bool is_in_function(const struct code_address *frame, const char *name)
{
	struct source_frame frames[MAX_INLINED];
	size_t count = module_symbolise(frame->module, frame->address, frame->returned, frames,
					MAX_INLINED);
	const char *function = frames[count - 1].function;
	const char *found = function ? strstr(function, name) : NULL;

	return found && strcmp(found, name) == 0 && (found == function || *function == '_');
}

/* The thread is the framework's, or the application has lent it one to run a loop. */
static bool is_in_own_loop(const struct framework *framework, const struct raw_stack *stack)
{
	size_t application = find_application(stack);

	if (application == stack->count)
		return true;
	for (const char *const *loop = framework->loops; loop && *loop; loop++)
		if (is_in_function(&stack->frames[application - 1], *loop))
			return true;
	return false;
}

/* MAKER is the frame of the framework that called the C library. */
static bool applies(const struct own_call *call, const struct framework *framework,
		    const struct raw_stack *stack, const struct code_address *maker)
{
	if (call->library && !module_name_starts(maker->module, call->library))
		return false;
	if (call->through)
		return maker > stack->frames && is_in_function(maker - 1, call->through);
	/* What a callback asks of the framework is its own doing. */
	return !find_called_back(stack) && (!call->is_lock || is_in_own_loop(framework, stack));
}

bool framework_owns_call(const char *name, const struct raw_stack *stack)
{
	const struct framework *framework;
	size_t maker = 0;

	while (maker < stack->count && is_runtime(stack->frames[maker].module))
		maker++;
	framework = maker < stack->count ? framework_of_module(stack->frames[maker].module) : NULL;
	if (!name || !framework)
		return false;
	for (const struct own_call *call = framework->own_calls; call && call->name; call++)
		if (strcmp(call->name, name) == 0 &&
		    applies(call, framework, stack, &stack->frames[maker]))
			return true;
	return false;
}
