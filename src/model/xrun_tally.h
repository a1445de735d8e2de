/* A graph's xruns by culprit and cause. They are counted as they come, so no count ever falls. */
#ifndef MODEL_XRUN_TALLY_H
#define MODEL_XRUN_TALLY_H

#include "model/snapshot.h"

#define MOST_CULPRITS 32 /* of one graph; later ones are counted as OTHER_CULPRITS */
#define OTHER_CULPRITS "(others)"

extern const char *const xrun_cause_names[XRUN_CAUSES];

/* The name under which TALLIES count CULPRIT, which may be NULL. */
const char *xrun_tally_name(const xrun_tallies *tallies, const char *culprit);

/* The culprit's name must outlive TALLIES. False when out of memory. */
bool xrun_tally_add(xrun_tallies *tallies, struct xrun_tally tally);

/* Adds those of FROM, which is not SNAPSHOT's, to INTO, which is. */
void xrun_tallies_merge(struct cbt_snapshot *snapshot, xrun_tallies *into,
			const xrun_tallies *from);

#endif
