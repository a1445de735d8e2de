/* Why a spec or a preset has found nothing in a process. */
#ifndef DISCOVER_CHECK_H
#define DISCOVER_CHECK_H

#include "discover/cycles.h"

/* See discovery_check. */
int check_choices(const struct cycle_search *search, struct cbt_error *error);

/* Warns if cycles are wanted of a 32-bit process. A launched one gets no other check. */
void check_word_size(struct plan *plan, const struct process *process);

#endif
