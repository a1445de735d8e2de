#include "session/passive.h"

#include "frameworks/table.h"
#include "plan/spec.h"

static int refuse(const char *option, const char *value, const char *remedy,
		  struct cbt_error *error)
{
	return fail_usage(error, "%s %.200s needs a probe, and --passive places none: %s", option,
			  value, remedy);
}

int passive_check(const struct cbt_options *options, struct cbt_error *error)
{
	const char *remedy = "leave one of them out";

	if (!options->passive)
		return 0;
	VEC_EACH(spec, &options->specs)
		if (spec_names_code(spec))
			return refuse("-c", spec->text,
				      "give -c cycle, thread:NAME or syscall:NAME", error);
	if (options->marks.count)
		return refuse(options->marks.items[0].forbidden ? "--forbid" : "--mark-on",
			      options->marks.items[0].text, remedy, error);
	VEC_EACH(preset, &options->presets)
		if (!framework_of_preset(*preset)->has_cycles)
			return refuse("--preset", *preset, remedy, error);
	if (options->audit_alloc || options->audit_locks || options->audit_library)
		return refuse("auditing",
			      options->audit_alloc   ? "allocations"
			      : options->audit_locks ? "locks"
						     : "library calls",
			      "keep --audit and --fail-on to syscalls and faults", error);
	return 0;
}
