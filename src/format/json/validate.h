/* Turns what a document said into a snapshot that every report can rely on. */
#ifndef FORMAT_JSON_VALIDATE_H
#define FORMAT_JSON_VALIDATE_H

#include "base/error.h"
#include "format/json/shape.h"

/* Nodes in the document's order, each with the id that it gave; `parent` is an index in here. */
typedef VEC(struct node) written_nodes;

/* Moves NODES into SNAPSHOT, and checks and renumbers all that refers to them. */
int validate_nodes(struct cbt_snapshot *snapshot, written_nodes *nodes, struct cbt_error *error);

/* Fills in the processes and the sources of periods, which the first releases did not write. */
void complete_older_file(struct cbt_snapshot *snapshot);

/* Stands in for missing bins with the log2 rows, keeping p50 and p99. False when out of memory. */
bool bins_from_log2(struct written_hist *written);

bool hist_is_consistent(const struct cbt_hist *hist);

/* Sets started_at and the offset from UTC; false if TEXT is not an RFC 3339 time in range. */
bool parse_started_at(struct cbt_snapshot *snapshot, const char *text);

int validate_glitches(struct cbt_snapshot *snapshot, struct cbt_error *error);

#endif
