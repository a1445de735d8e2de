/* The public functions that change, compare and judge snapshots. */
#include "format/text/diff.h"
#include "format/text/gate.h"
#include "format/text/view.h"
#include "model/filter.h"
#include "model/merge.h"

void cbt_snapshot_free(struct cbt_snapshot *snapshot)
{
	snapshot_free(snapshot);
}

int cbt_snapshot_merge(struct cbt_snapshot *into, const struct cbt_snapshot *from,
		       struct cbt_error *error)
{
	return snapshot_merge(into, from, error);
}

int cbt_snapshot_filter(struct cbt_snapshot *snapshot, const char *const *globs, size_t count,
			struct cbt_error *error)
{
	return snapshot_filter(snapshot, globs, count, error);
}

int cbt_snapshot_diff(const struct cbt_snapshot *before, const struct cbt_snapshot *after,
		      const struct cbt_render_options *options, FILE *out, struct cbt_error *error)
{
	return text_write_diff(before, after, options, out, error);
}

int cbt_gate_check(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot, FILE *out,
		   struct cbt_error *error)
{
	return text_write_gate(gate, snapshot, out, error);
}

int cbt_node_render(const struct cbt_snapshot *snapshot, const struct cbt_node *node,
		    enum cbt_node_view view, FILE *out, struct cbt_error *error)
{
	return text_write_view(snapshot, (const void *)node, view, out, error);
}
