/* Why a spec or a preset has found nothing in a process. */
#ifndef DISCOVER_CHECK_H
#define DISCOVER_CHECK_H

#include "discover/cycles.h"

/* See discovery_check. */
int check_choices(const struct cycle_search *search, struct cbt_error *error);

#endif
