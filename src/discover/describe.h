/* Saying what was chosen in a process. */
#ifndef DISCOVER_DESCRIBE_H
#define DISCOVER_DESCRIBE_H

#include "frameworks/set.h"

/* See discovery_describe. */
void describe_choices(const struct framework_set *frameworks, char *text, size_t size);

#endif
