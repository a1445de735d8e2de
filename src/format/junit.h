/* A gate's judgement as JUnit XML, with a test case for each plug-in or callback. */
#ifndef FORMAT_JUNIT_H
#define FORMAT_JUNIT_H

#include "model/gate.h"

int junit_write(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot, FILE *out,
		struct cbt_error *error);

#endif
