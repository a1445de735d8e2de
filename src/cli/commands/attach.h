/* `cbtrace -p`: traces a running process. */
#ifndef CLI_COMMANDS_ATTACH_H
#define CLI_COMMANDS_ATTACH_H

#include "cli/args.h"

int attach_command(struct args *args);

#endif
