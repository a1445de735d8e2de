/* `cbtrace report`: renders a file. */
#ifndef CLI_COMMANDS_REPORT_H
#define CLI_COMMANDS_REPORT_H

#include "cli/args.h"

int report_command(struct args *args);

#endif
