/* `cbtrace top`, up to where the screen opens. */
#ifndef CLI_COMMANDS_TOP_H
#define CLI_COMMANDS_TOP_H

#include "cli/args.h"

int top_command(struct args *args);

#endif
