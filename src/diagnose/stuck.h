/* Calls that have not ended, and should have. */
#ifndef DIAGNOSE_STUCK_H
#define DIAGNOSE_STUCK_H

#include "diagnose/families.h"

/*
 * Appends one for each thread: those past a deadline, which are glitches, or else those that have
 * none, which are risks.
 */
void find_stuck_calls(const struct inquiry *inquiry, bool past_deadline, problem_list *list);
struct problem explain_open_call(const struct inquiry *inquiry, const struct open_call *call);

#endif
