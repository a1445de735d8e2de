/* What the threads of the traced processes have told of their time. Bounded. */
#ifndef COLLECT_ACTIVITY_H
#define COLLECT_ACTIVITY_H

#include "abi/records.h"
#include "base/table.h"
#include "base/vec.h"
#include "collect/chain/chains.h"

#include <stdint.h>

struct leaf_count {
	uint32_t leaf, count;
};

struct thread_log {
	struct who who; /* known once it has sent counts */
	uint64_t ns, cpu_ns, ready_ns, saturated_ns, steady_ns, rounds, steady_rounds;
	uint64_t heard_at, absence_count;
	uint32_t main_wait;
	struct waker_count {
		uint32_t tid;
		uint64_t wakes;
	} wakers[4];
	VEC(struct leaf_count) leaves;
	VEC(struct absence) absences; /* the longest */
	uint64_t longest_absence_ns;
	VEC(struct kept_chain) chain; /* of that one, if it was followed */
};

/* A zeroed one is empty. */
struct activity_log {
	struct table threads; /* struct thread_log by tid */
};

/* Whether the absence is long, and its thread's longest. */
bool activity_wants_chain(const struct activity_log *log, const struct absence_record *record);

/* Each is false when out of memory. */
bool activity_add_counts(struct activity_log *log, const struct activity_record *record);
bool activity_add_absence(struct activity_log *log, const struct absence_record *record,
			  const struct kept_chain *chain);
bool activity_add_sample(struct activity_log *log, const struct record_header *header,
			 uint32_t leaf);
bool activity_copy(struct activity_log *to, const struct activity_log *from);
void activity_free(struct activity_log *log);

#endif
