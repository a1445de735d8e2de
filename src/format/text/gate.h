/* What a gate says: each violation, how to accept it, and the outcome. */
#ifndef FORMAT_TEXT_GATE_H
#define FORMAT_TEXT_GATE_H

#include "format/text/page.h"
#include "model/gate.h"

/* With its stack, and the line that would accept it. */
void text_write_violation(struct page *page, const struct violation *violation);

/* As cbt_gate_check. */
int text_write_gate(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot, FILE *out,
		    struct cbt_error *error);

#endif
