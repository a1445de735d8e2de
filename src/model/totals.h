/* Findings added up over their stacks, and what each kind of loss leaves unknown. */
#ifndef MODEL_TOTALS_H
#define MODEL_TOTALS_H

#include "model/snapshot.h"

/* The findings of one kind, name, detail and scope. */
struct total {
	int root;			 /* NO_NODE unless they were added up by root */
	const struct finding *commonest; /* gives the kind, name, detail and scope */
	uint64_t count, blocked, errors, time_ns;
	size_t stacks;
};

struct totals {
	struct total *items;
	size_t count, capacity;
};

/* By root, then costliest first. False when out of memory; VEC_FREE it either way. */
bool totals_build(struct totals *totals, const struct cbt_snapshot *snapshot, bool by_root);

enum evidence {
	EVIDENCE_CALLS = 1,
	EVIDENCE_FINDINGS = 2,
	EVIDENCE_STACKS = 4,
	EVIDENCE_PERCENTILES = 8,
};

/* What a loss for this reason spoils. An unknown reason spoils everything. */
unsigned loss_spoils(const char *reason);

/* What the reason means, as a phrase; NULL for an unknown one. */
const char *loss_meaning(const char *reason);

/* What all of the snapshot's losses spoil. */
unsigned snapshot_spoiled(const struct cbt_snapshot *snapshot);

#endif
