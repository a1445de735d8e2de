/* Every option, in one table for the parser and for --help. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/args.h"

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
};

/* Ends in a row without help. */
extern const struct option_row option_rows[];

#endif
