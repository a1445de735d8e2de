/* What is known of BPF's nodes beyond their counts: their names, and where their periods come from.
 */
#ifndef COLLECT_NODES_H
#define COLLECT_NODES_H

#include "abi/nodes.h"
#include "model/names.h"
#include "plan/callback.h"

struct node_facts {
	struct node_entry entry;
	const char *instance; /* its name, which lasts as long as the table; or NULL */
	unsigned traits;      /* of a stage: enum stage_trait */
	enum period_source period_source;
	struct pace latest_pace; /* of any of its streams */
	bool shares_exact;	 /* BPF has known its period from the first call */
	uint64_t last_call_at;
	uint64_t calls; /* since the trace began, like its entry's cost */
};

struct node_list {
	VEC(struct node_facts); /* by id */
	uint64_t early_unmatched_end;
};

/* A zeroed one is empty. */
struct nodes {
	struct node_list list;
	struct table names;
};

void nodes_free(struct nodes *nodes);

/* Takes BPF's present view of a node of CALLBACK. NULL when out of memory. */
struct node_facts *nodes_update(struct nodes *nodes, uint32_t id, const struct node_entry *entry,
				const struct callback *callback);

/* The first name holds, and reaches the nodes at their next update. */
void nodes_name_instance(struct nodes *nodes, uint32_t pid, uint64_t instance, const char *name,
			 unsigned traits);

/* NULL for one that is not known, or not ready. */
struct node_facts *node_at(const struct node_list *list, uint32_t id);

/* The value that tells its instance from others. */
uint64_t node_instance(const struct node_facts *node);

/* Whether its instances are known by their own names, as scopes and stages are. */
bool names_its_nodes(const struct callback *callback);

/* Such a name; otherwise CALLBACK's. */
const char *node_label(const struct node_facts *node, const struct callback *callback);

/* The instance of a function or span as reports show it; empty if it has none. */
struct long_text node_instance_text(const struct node_facts *node, const struct callback *callback);

/* True for a false root: a child of a scope that was half open when we came. */
bool node_is_leftover(const struct node_list *list, uint32_t id);

/* The pace of CALLBACK at this period, which may be 0. */
struct pace pace_for(const struct callback *callback, uint64_t period);

#endif
