#include "plan/syscalls.h"

#include "plan/match.h"
#include "plan/nearest.h"
#include "process/syscalls.h"

#include <fnmatch.h>
#include <string.h>

/* The next name that PATTERN matches, in the native ABI and then the 32-bit one; or NULL. */
static const char *next_match(const char *pattern, unsigned *position)
{
	while (*position < 2 * SYSCALL_NAMES) {
		unsigned at = (*position)++;
		const char *name = syscall_name(at % SYSCALL_NAMES, at >= SYSCALL_NAMES);

		if (name && fnmatch(pattern, name, 0) == 0)
			return name;
	}
	return NULL;
}

int syscalls_check(const struct spec *spec, struct cbt_error *error)
{
	unsigned position = 0;
	char nearest[200];

	if (next_match(spec->name, &position))
		return 0;
	nearest_syscalls(spec->name, nearest, sizeof(nearest));
	return fail_usage(error, "no syscall is named '%.100s'%s: see `man 2 syscalls`", spec->name,
			  nearest);
}

/* Of those that a glob matches, only the ones that were called are reported. */
static int add_syscall(struct plan *plan, const char *name, bool named, struct cbt_error *error)
{
	const struct callback callback = { .kind = CALLBACK_SYSCALL,
					   .name = (char *)name,
					   .never_periodic = true,
					   .named = named,
					   .optional = !named };

	VEC_EACH(known, &plan->callbacks) {
		if (known->kind != CALLBACK_SYSCALL || strcmp(known->name, name) != 0)
			continue;
		known->named |= named;
		known->optional = !known->named;
		return 0;
	}
	return plan_add_callback(plan, &callback, error) < 0 ? -1 : 0;
}

int syscalls_add(struct plan *plan, struct cbt_error *error)
{
	VEC_EACH(match, &plan->matches) {
		const char *pattern = match->spec->name, *name;
		unsigned position = 0;

		if (match->spec->kind != SPEC_SYSCALL)
			continue;
		match->found = true;
		while ((name = next_match(pattern, &position)))
			if (add_syscall(plan, name, strcmp(name, pattern) == 0, error))
				return -1;
	}
	return 0;
}
