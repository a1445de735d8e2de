/* Collects the series of one family of metrics by their labels, and writes them. */
#ifndef FORMAT_PROMETHEUS_SERIES_H
#define FORMAT_PROMETHEUS_SERIES_H

#include "diagnose/verdict.h"

#include <stdio.h>

struct label {
	const char *name, *value;
};

struct metrics {
	const struct cbt_snapshot *snapshot;
	struct verdict verdict;
	const struct graph *graph;	 /* whose series are being collected, or NULL */
	const struct pipeline *pipeline; /* likewise */
	struct table series;		 /* of the family being collected, by labels */
	size_t *places; /* of each node that is an instance, among those of its callback */
	bool out_of_memory;
};

/* Fills in `places`, which the caller frees. False when out of memory. */
bool metrics_number_instances(struct metrics *writer);
struct long_text metric_node_name(const struct metrics *writer, const struct node *node);

/* NODE may be NULL. So may LABELS, which otherwise end with an empty one. */
void metric_add(struct metrics *writer, const struct node *node, const struct label *labels,
		uint64_t value);
void metric_set(struct metrics *writer, const struct node *node, uint64_t value);
void metric_observe(struct metrics *writer, const struct node *node, const struct cbt_hist *hist);

/* Writes what has been collected, and forgets it. */
void metrics_write_family(struct metrics *writer, const char *name, const char *type,
			  const char *help, FILE *out);

#endif
