/* Files that the command line names for reading. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "cli/args.h"

/* Loads PATH and applies --only and --debug-dir. NULL on failure. */
struct cbt_snapshot *input_load(const struct args *args, const char *path, struct cbt_error *error);

#endif
