/* --follow: one run over every life of a named process. */
#ifndef CLI_FOLLOW_H
#define CLI_FOLLOW_H

#include "cli/session.h"

/* Returns the exit status. */
int follow(struct session *session);

#endif
