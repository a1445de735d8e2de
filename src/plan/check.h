/* Which specs have found nothing, and why. */
#ifndef PLAN_CHECK_H
#define PLAN_CHECK_H

#include "plan/match.h"

/*
 * For a spec that names code and lacks it: fails, with the nearest names or a pointer to `list`, if
 * it can never match. What may still come, such as a library, is a note.
 */
int plan_check_code(struct plan *plan, const struct spec_match *match,
		    const struct process *process, struct cbt_error *error);

/* The INDEXth spec that has matched nothing so far, or NULL. */
const struct spec *plan_unmatched_spec(const struct plan *plan, size_t index);

/* At the end: a spec that was misspelt must not look like a function that was never called. */
void plan_note_unmatched(struct plan *plan, const struct process *process);

/* Whether functions were forbidden, and each of those specs found one. */
bool plan_watches_forbidden(const struct plan *plan);

/* Marks the callbacks that need not run, since each spec that names them has a match that RAN. */
void plan_find_spare(const struct plan *plan, const bool *ran, bool *spare);

#endif
