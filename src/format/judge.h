/* A gate's whole judgement: that of the model, and for `glitch` the verdict's. */
#ifndef FORMAT_JUDGE_H
#define FORMAT_JUDGE_H

#include "model/gate.h"

/* Returns an enum cbt_gate_result, or -1. Free the judgement either way. */
int judge_snapshot(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
		   struct judgement *judgement, struct cbt_error *error);

#endif
