/* The graphs' part of the answer: how many xruns there were, and whose fault. */
#ifndef FORMAT_TEXT_XRUNS_H
#define FORMAT_TEXT_XRUNS_H

#include "diagnose/verdict.h"
#include "format/text/answer.h"

void say_xruns(const struct cbt_snapshot *snapshot, const struct verdict *verdict,
	       answer_line_fn *write, void *context);

#endif
