/* The incidents that may yet explain a call, and their way into a snapshot. */
#ifndef COLLECT_INCIDENTS_H
#define COLLECT_INCIDENTS_H

#include "collect/builder.h"

void accumulator_add_incident(struct accumulator *accumulator, const struct books *books,
			      const struct incident_record *record);

/* After the calls. */
void build_incidents(struct builder *builder);

#endif
