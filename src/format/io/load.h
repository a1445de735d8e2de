#ifndef FORMAT_IO_LOAD_H
#define FORMAT_IO_LOAD_H

#include "format/format.h"

/* Fills an empty SNAPSHOT from whatever format FD holds, and closes FD. */
int load_descriptor(struct cbt_snapshot *snapshot, int fd, struct cbt_error *error);

#endif
