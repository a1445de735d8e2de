/* How much of a call's delay the incidents of its time account for. */
#ifndef DIAGNOSE_INCIDENTS_DELAY_H
#define DIAGNOSE_INCIDENTS_DELAY_H

#include "diagnose/problem.h"

#include <sys/param.h>

/* Far more than a trace keeps. Each call looks through them. */
#define MAX_INCIDENTS 32768

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define INCIDENT_EACH(each, snapshot)                                                              \
	for (const struct incident *each = (snapshot)->incidents.items;                            \
	     each &&                                                                               \
	     each < (snapshot)->incidents.items + MIN((snapshot)->incidents.count, MAX_INCIDENTS); \
	     each++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct delay {
	uint64_t ns;
	const struct incident *longest; /* NULL if there is none */
};

/* For how long both went on. */
uint64_t incident_overlap(const struct incident *incident, const struct call *call);

/* What the kinds from FIRST to LAST took from the call's thread, or from one that it waited for. */
struct delay call_delay(const struct cbt_snapshot *snapshot, const struct call *call,
			enum incident_kind first, enum incident_kind last);

/* Whether NS is most of what the stalled call took beyond its usual time. */
bool delay_explains(const struct stall *stall, uint64_t ns);

/* "chrt (pid 812)" */
struct long_text incident_author(const struct incident *incident);
void blame_author(struct problem *problem, const struct incident *incident);

#endif
