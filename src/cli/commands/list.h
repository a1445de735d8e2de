/* `cbtrace list`: what -c accepts. */
#ifndef CLI_COMMANDS_LIST_H
#define CLI_COMMANDS_LIST_H

#include "cli/args.h"

int list_command(struct args *args);

#endif
