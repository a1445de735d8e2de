/* How cbtrace's own delays changed a callback's figures, so that they can be taken out again. */
#ifndef MODEL_EXCUSES_H
#define MODEL_EXCUSES_H

#include "model/hist.h"

#include <cbtrace/snapshot.h>

#define NODE_HIST_COUNT (CBT_HIST_WAKEUP + 1)
extern const char *const node_hist_names[NODE_HIST_COUNT];

/* The values of one of a node's histograms that we made larger. */
struct excuse {
	enum cbt_node_hist of;
	struct cbt_hist measured, without_tracer;
};

/* A zeroed one is empty. */
struct excuses {
	uint64_t late; /* of the node's late calls, those that would have been on time */
	VEC(struct excuse) hists;
};

void excuses_free(struct excuses *excuses);

/* Finds or adds; NULL when out of memory. */
struct excuse *excuse_for(struct excuses *excuses, enum cbt_node_hist of);

/* These two return false when out of memory. */
bool excuses_merge(struct excuses *into, const struct excuses *from);
/* Makes the empty OWN what MEASURED, the histogram OF, would have been without us. */
bool excuses_apply(const struct excuses *excuses, enum cbt_node_hist of,
		   const struct cbt_hist *measured, struct cbt_hist *own);

#endif
