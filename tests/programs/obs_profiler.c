/* Built as libobs.so: the three functions of OBS's profiler, and how it mends a mismatched end. */
#include "harness.h"

static __thread const char *open_scopes[16];
static __thread int depth;

PROBED void profile_register_root(const char *name, uint64_t period_ns)
{
	KEEP(name + period_ns);
}

PROBED void profile_start(const char *name)
{
	open_scopes[depth++] = name;
}

PROBED void profile_end(const char *name)
{
	int match = depth - 1;

	if (depth && !open_scopes[match])
		open_scopes[match] = name;
	while (match >= 0 && open_scopes[match] != name)
		match--;
	if (match < 0)
		return;
	while (depth - 1 > match)
		profile_end(open_scopes[depth - 1]);
	depth--;
}
