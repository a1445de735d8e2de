/* `cbtrace diff`: what changed between two runs. */
#ifndef CLI_COMMANDS_DIFF_H
#define CLI_COMMANDS_DIFF_H

#include "cli/args.h"

int diff_command(struct args *args);

#endif
