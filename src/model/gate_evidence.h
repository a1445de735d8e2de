/* Why a snapshot that breaks no rule may still not pass. */
#ifndef MODEL_GATE_EVIDENCE_H
#define MODEL_GATE_EVIDENCE_H

#include "model/gate.h"

void gate_find_doubts(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
		      struct judgement *judgement);

/* NODE is NULL for a doubt about the whole run. */
void judgement_add_doubt(struct judgement *judgement, const struct node *node, const char *text);
#define DOUBT(judgement, node, ...)                                                                \
	judgement_add_doubt(judgement, node, long_text(__VA_ARGS__).text)

#endif
