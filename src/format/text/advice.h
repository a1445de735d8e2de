/* A problem's advice, and the page of the manual that says more. */
#ifndef FORMAT_TEXT_ADVICE_H
#define FORMAT_TEXT_ADVICE_H

#include "model/words.h"

/* "Advice: ADVICE See docs/problems/PAGE.md#KIND" */
struct long_text advice_line(const char *kind, const char *advice);

#endif
