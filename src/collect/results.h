/* The run's accumulator, and the window's: whatever is measured goes into both. */
#ifndef COLLECT_RESULTS_H
#define COLLECT_RESULTS_H

#include "collect/accumulator.h"

struct results {
	struct accumulator *run, *window; /* no window until one is asked for */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot have them */
#define RESULTS_EACH(each, results)                                                                \
	for (struct accumulator *each = (results)->run; each;                                      \
	     each = each == (results)->run ? (results)->window : NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
