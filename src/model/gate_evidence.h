/* Why a snapshot that breaks no rule may still not pass. */
#ifndef MODEL_GATE_EVIDENCE_H
#define MODEL_GATE_EVIDENCE_H

#include "model/gate.h"

void gate_find_doubts(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
		      struct judgement *judgement);

#endif
