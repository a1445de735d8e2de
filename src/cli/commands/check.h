/* `cbtrace check`: gates a capture. */
#ifndef CLI_COMMANDS_CHECK_H
#define CLI_COMMANDS_CHECK_H

#include "cli/args.h"

int check_command(struct args *args);

#endif
