/* `cbtrace doctor`: what this kernel and these privileges allow. */
#ifndef CLI_COMMANDS_DOCTOR_H
#define CLI_COMMANDS_DOCTOR_H

#include "cli/args.h"

int doctor_command(struct args *args);

#endif
