/* `cbtrace -- CMD`: launches and traces a command, then runs the later stages. */
#ifndef CLI_COMMANDS_LAUNCH_H
#define CLI_COMMANDS_LAUNCH_H

#include "cli/args.h"

int launch_command(struct args *args);

#endif
