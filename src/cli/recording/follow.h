/* --follow: one run over every life of a named process. */
#ifndef CLI_RECORDING_FOLLOW_H
#define CLI_RECORDING_FOLLOW_H

#include "cli/recording/recording.h"

/* Returns the exit status. */
int follow(struct recording *recording);

#endif
