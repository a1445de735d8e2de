#include "model/diff_graphs.h"

#include "model/merge_graphs.h"
#include "model/names.h"

#include <string.h>

static bool add_graph(struct table *pairs, const struct graph *graph, int run)
{
	struct long_text key = long_text("%d %s", graph->server, graph->name);
	struct graph_pair *pair = table_get(pairs, key.text, strlen(key.text), sizeof(*pair));

	if (!pair || !graph_add_counts(&pair->sum[run], graph))
		return false;
	pair->first[run] = pair->first[run] ?: graph;
	VEC_EACH(member, &graph->members) {
		struct member_pair *members = table_get(&pair->members, member->name,
							strlen(member->name), sizeof(*members));

		if (!members || !member_add_counts(&members->sum[run], member))
			return false;
		members->first[run] = members->first[run] ?: member;
	}
	return true;
}

bool graph_pairs_build(struct table *pairs, const struct cbt_snapshot *const runs[2])
{
	for (int run = 0; run < 2; run++)
		VEC_EACH(graph, &runs[run]->graphs)
			if (!add_graph(pairs, graph, run))
				return false;
	return true;
}

void graph_pairs_free(struct table *pairs)
{
	TABLE_EACH(struct graph_pair, pair, pairs) {
		for (int run = 0; run < 2; run++) {
			TABLE_EACH(struct member_pair, members, &pair->members) {
				hist_free(&members->sum[run].wait);
				hist_free(&members->sum[run].busy);
			}
			graph_free(&pair->sum[run]);
		}
		table_free(&pair->members);
	}
	table_free(pairs);
}
