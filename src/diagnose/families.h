/* Asks each family of problems about one call. */
#ifndef DIAGNOSE_FAMILIES_H
#define DIAGNOSE_FAMILIES_H

#include "diagnose/plugins.h"

/* What all stalls of one snapshot share. */
struct inquiry {
	const struct cbt_snapshot *snapshot;
	struct texts *texts;
	struct plugin_samples plugins;
	struct table threads; /* from a tid to its const struct thread_info * */
};

void inquiry_open(struct inquiry *inquiry, const struct cbt_snapshot *snapshot,
		  struct texts *texts);
void inquiry_close(struct inquiry *inquiry);

struct stall stall_of(const struct inquiry *inquiry, const struct call *call);

/* Whether the kernel's own evidence of a stop, a theft or a limit explains it. */
bool explain_incident(struct problem *problem, const struct stall *stall);

/* Fills in PROBLEM, as `unexplained` if need be. */
void ask_families(struct problem *problem, const struct stall *stall);

/* Its kind, summary, advice, blame and evidence, but no counts. */
struct problem explain_call(const struct inquiry *inquiry, const struct call *call);

#endif
