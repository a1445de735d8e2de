/* Glitches that the members' own work caused, and the buffer that would have held it. */
#ifndef DIAGNOSE_GRAPHS_WORK_H
#define DIAGNOSE_GRAPHS_WORK_H

#include "diagnose/problem.h"

/* "reverb (pid 4711)" */
struct long_text member_text(const char *name, int pid);

/* LINK is that of its thread, or NULL. */
void blame_step(struct problem *problem, const struct stall *stall, const struct glitch_step *step,
		const struct wait_link *link);

/* No member was unusual. */
void explain_sum(struct problem *problem, const struct stall *stall, const struct glitch *glitch);

/* The culprit computed for too long; or, by its chain, took page faults. */
void explain_work(struct problem *problem, const struct stall *stall, const struct glitch *glitch);
void explain_faults(struct problem *problem, const struct stall *stall,
		    const struct glitch *glitch);

#endif
