/* What --passive rules out. */
#ifndef SESSION_PASSIVE_H
#define SESSION_PASSIVE_H

#include "base/error.h"
#include "plan/options.h"

/* A usage error if the options are passive, and yet ask for something that needs a uprobe. */
int passive_check(const struct cbt_options *options, struct cbt_error *error);

#endif
