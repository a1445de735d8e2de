/* Why a spec or a preset has found nothing in a process. */
#ifndef DISCOVER_CHECK_H
#define DISCOVER_CHECK_H

#include "discover/threads.h"
#include "frameworks/set.h"

/* See discovery_check. */
int check_choices(const struct framework_set *frameworks, const struct thread_set *threads,
		  struct cbt_error *error);

#endif
