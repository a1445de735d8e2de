/* The recorded calls as slices on tracks, where any two slices nest or lie apart. */
#ifndef FORMAT_PERFETTO_SLICES_H
#define FORMAT_PERFETTO_SLICES_H

#include "model/snapshot.h"

/* Past any process or thread id that Linux gives out. */
#define FIRST_SPARE_ID (1 << 22)

/* A thread's tracks, from the top. */
enum track {
	TRACK_VERDICT, /* the late call as a whole */
	TRACK_THREAD,  /* callbacks, syscalls and faults; of a culprit, its episode */
	TRACK_OFF_CPU,
	TRACK_CYCLE, /* these are a graph's */
	TRACK_MEMBER,
	TRACK_USUAL,
	TRACK_COUNT,
};

struct slice {
	int pid, tid;
	const char *comm;
	enum track track;
	int lane; /* past 0 for one that would straddle another's end */
	int64_t start_ns;
	uint64_t duration_ns;
	const char *category, *name;
	const struct node *node; /* the callback that it is a call of, or NULL */
	const struct call *call; /* the one that it explains, unless it is a mere span */
	const struct stack *stack;
	const struct glitch *glitch;
	const struct glitch_step *step; /* the one whose work it is, or NULL */
	size_t order;
};

struct slices {
	VEC(struct slice) list; /* by thread, track, lane and start */
	bool out_of_memory;
};

/* False when out of memory. Free the list either way. */
bool slices_build(struct slices *slices, const struct cbt_snapshot *snapshot);

void slices_add(struct slices *slices, const struct thread_info *thread, struct slice slice);

bool slices_share_track(const struct slice *a, const struct slice *b);

/* The traced thread TID, as far as it is known. */
struct thread_info traced_thread(const struct cbt_snapshot *snapshot, int tid);

#endif
