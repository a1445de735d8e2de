/* From what the user typed after -p to one process. */
#ifndef PROCESS_FIND_H
#define PROCESS_FIND_H

#include "base/error.h"

#include <sys/types.h>

/* The one process with this id or name, ourselves and our ancestors aside; otherwise -1. */
pid_t process_find(const char *pid_or_name, struct cbt_error *error);

#endif
