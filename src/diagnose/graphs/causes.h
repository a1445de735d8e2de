/* Why one cycle of a graph was late. */
#ifndef DIAGNOSE_GRAPHS_CAUSES_H
#define DIAGNOSE_GRAPHS_CAUSES_H

#include "diagnose/families.h"

/* Its kind, summary, advice, blame and evidence, but no counts. */
struct problem explain_glitch(const struct inquiry *inquiry, const struct glitch *glitch);

#endif
