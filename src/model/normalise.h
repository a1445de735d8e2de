/* The order of every list. Ties are broken by content, so equal snapshots give equal reports. */
#ifndef MODEL_NORMALISE_H
#define MODEL_NORMALISE_H

struct cbt_snapshot;
struct stack;

/*
 * Joins findings and samples that have become alike, and puts every list in its order: findings,
 * samples and calls costliest first, keys by value, "other" rows last. Keeps keep_late late calls,
 * if that is set.
 */
void snapshot_normalise(struct cbt_snapshot *snapshot);

/* Order by content, with NULL first, so that no report depends on an address. */
int text_compare(const char *a, const char *b);
int stack_compare(const struct stack *a, const struct stack *b);

#endif
