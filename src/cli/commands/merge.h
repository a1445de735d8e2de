/* `cbtrace merge`: adds up runs. */
#ifndef CLI_COMMANDS_MERGE_H
#define CLI_COMMANDS_MERGE_H

#include "cli/args.h"

int merge_command(struct args *args);

#endif
