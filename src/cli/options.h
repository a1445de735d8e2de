/*
 * Every option, in one table for the parser, --help, the manuals and the completions. After a
 * change, run `make reference`.
 */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/args.h"

#define TRACING (ATTACH | LAUNCH | TOP)
#define RECORDING (ATTACH | LAUNCH)
#define RENDERING (RECORDING | REPORT | MERGE)
#define READING (REPORT | DIFF | MERGE | CHECK)
#define GATING (RECORDING | CHECK)
#define ALL (~0U)

enum completion {
	COMPLETE_NOTHING,
	COMPLETE_WORD, /* one of the choices */
	COMPLETE_LIST, /* several, with commas */
	COMPLETE_FILE,
	COMPLETE_FOLDER,
	COMPLETE_PROCESS,
	COMPLETE_COMMAND,
};

typedef int option_fn(struct args *args, const char *name, const char *value,
		      struct cbt_error *error);

/* Rows may share a name if their commands differ. A row with only help is a heading. */
struct option_row {
	const char *name;
	const char *value; /* how --help shows it; NULL if it takes none */
	char letter;
	unsigned commands;
	option_fn *apply;
	const char *help;

	bool repeats;
	enum completion completion;
	const char *choices; /* between spaces */
	const char *manual;  /* sentences with `code`; NULL if another row of this name has them */
};

/* Ends in a row without help. */
const struct option_row *option_rows(void);

#endif
