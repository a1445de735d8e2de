#include "model/diff.h"

#include "model/identity.h"

struct side {
	const struct cbt_snapshot *snapshot;
	int index;
	size_t *node_identities;
};

static struct node_pair *pair_of(struct diff *diff, const struct side *side, int node)
{
	return table_get(&diff->nodes, &side->node_identities[node], sizeof(size_t),
			 sizeof(struct node_pair));
}

static bool add_nodes(struct diff *diff, const struct side *side)
{
	VEC_EACH(node, &side->snapshot->nodes) {
		struct node_pair *pair = pair_of(diff, side, node->id);

		if (!pair || !node_add_counts(&pair->sum[side->index], node))
			return false;
		if (!pair->first[side->index])
			pair->first[side->index] = node;
	}
	return true;
}

static bool add_findings(struct diff *diff, const struct side *side, struct identities *identities,
			 unsigned audit)
{
	VEC_EACH(finding, &side->snapshot->findings) {
		struct finding_pair *pair;
		struct node_pair *node;
		uint64_t calls;
		size_t key[2];

		if (!(audit & 1U << finding->kind) || finding->node == NO_NODE)
			continue;
		key[0] = finding_identity(identities, side->snapshot, finding);
		key[1] = side->node_identities[finding->node];
		pair = table_get(&diff->findings, key, sizeof(key), sizeof(*pair));
		node = pair_of(diff, side, finding->node);
		if (!pair || !node)
			return false;
		if (!pair->first[side->index])
			pair->first[side->index] = finding;
		calls = node_count(&node->sum[side->index]);
		pair->count[side->index] += finding->count;
		pair->per_call[side->index] =
			(double)pair->count[side->index] / (double)(calls ?: 1);
	}
	return true;
}

bool diff_build(struct diff *diff, const struct cbt_snapshot *const runs[2])
{
	struct identities identities = { 0 };
	struct partner *partners = pair_nodes(runs[0], runs[1]);
	bool complete = partners && graph_pairs_build(&diff->graphs, runs);

	for (int index = 0; index < 2 && complete; index++) {
		struct side side = { runs[index], index,
				     node_identities(&identities, runs[index],
						     index ? partners : NULL) };

		complete = side.node_identities && add_nodes(diff, &side) &&
			   add_findings(diff, &side, &identities, runs[0]->audit & runs[1]->audit);
		free(side.node_identities);
	}
	free(partners);
	table_free(&identities.table);
	return complete && !identities.out_of_memory;
}

void diff_free(struct diff *diff)
{
	TABLE_EACH(struct node_pair, pair, &diff->nodes) {
		node_free(&pair->sum[0]);
		node_free(&pair->sum[1]);
	}
	table_free(&diff->nodes);
	table_free(&diff->findings);
	graph_pairs_free(&diff->graphs);
}
