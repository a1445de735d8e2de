/* The subcommands. Each run function prints its own errors and returns the exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/args.h"

struct command {
	enum command_bit bit;
	const char *name; /* NULL for the two forms that have none */
	const char *usage, *purpose, *examples;
	size_t min_operands, max_operands;
	int (*run)(struct args *args);
};

extern const struct command commands[];
extern const size_t command_count;

const struct command *command_named(const char *name);
const struct command *command_of(enum command_bit bit);

#endif
