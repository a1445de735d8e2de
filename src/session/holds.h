/*
 * BPF holds a launched thread that has new code, so that the probes are there before that code
 * runs. We say when it may go on; catchers.h does the rest.
 */
#ifndef SESSION_HOLDS_H
#define SESSION_HOLDS_H

#include "abi/holds.h"
#include "session/uprobes.h"

/* A zeroed one holds nothing. */
struct holding {
	const struct uprobes *uprobes;
	struct holds *shared;
	VEC(uint32_t) slots; /* of the records that are being acted on */
	pid_t catchers;
	int lifeline;
	bool admitted_stop, admitted_outrun;
};

int holding_begin(struct holding *holding, const struct uprobes *uprobes, struct cbt_error *error);

/* For a record that held its thread. */
void holding_remember(struct holding *holding, const struct record_header *record);
/* Once the records have been acted on. */
void holding_release(struct holding *holding);

/* Releases every thread, and holds no more. */
void holding_end(struct holding *holding);

#endif
