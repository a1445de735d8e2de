/* The command line, parsed and checked. */
#ifndef CLI_ARGS_H
#define CLI_ARGS_H

#include "launch/launch.h"

#include <cbtrace/cbtrace.h>

enum {
	STATUS_ERROR = 1,
	STATUS_USAGE = 2,
	STATUS_GATE = 3,
};

enum command_bit {
	ATTACH = 1 << 0,
	LAUNCH = 1 << 1,
	TOP = 1 << 2,
	LIST = 1 << 3,
	REPORT = 1 << 4,
	DIFF = 1 << 5,
	MERGE = 1 << 6,
	CHECK = 1 << 7,
	DOCTOR = 1 << 8,
};

struct strings {
	const char **items;
	size_t count, capacity;
};

struct args {
	const struct command *command;
	struct strings operands;

	const char *process, *audit, *exit_method;
	struct cbt_options *trace;
	uint64_t duration_ns, interval_ns;

	struct cbt_render_options *render;
	struct strings outputs;

	struct strings only, debug_dirs;
	uint64_t sample_period_ns;

	struct strings rules, suppressions;
	const char *baseline_path, *junit_path;
	bool forbids;
	struct cbt_gate *gate; /* NULL without --fail-on */
	bool gate_is_strict;   /* it has a rule about calls, and not only about the verdict */
	struct cbt_snapshot *baseline;

	struct launch launch;

	bool help, version, all, cumulative, follow, has_format, has_callback, debuginfod, dry_run;
};

/* Call args_free either way. */
int args_parse(struct args *args, int argc, char **argv, struct cbt_error *error);
void args_free(struct args *args);

int strings_add(struct strings *strings, const char *text, struct cbt_error *error);

#endif
