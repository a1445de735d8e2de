/* --help and --version, for every subcommand. */
#ifndef CLI_COMMANDS_HELP_H
#define CLI_COMMANDS_HELP_H

#include "cli/args.h"

int help_command(struct args *args);

#endif
