/* Which findings happened inside an audited function. Only entries are probed, so stacks tell. */
#ifndef COLLECT_NESTING_H
#define COLLECT_NESTING_H

#include "model/snapshot.h"

/* What the stack does not say of a finding that a probe made. */
struct probed_finding {
	size_t finding; /* its index */
	uint32_t site;
	bool may_jump;
};

struct probed_findings {
	VEC(struct probed_finding) list;
};

/* Sets `inside`, and drops the library calls that are inside another. */
void nest_findings(struct cbt_snapshot *snapshot, const struct probed_findings *probed);

#endif
