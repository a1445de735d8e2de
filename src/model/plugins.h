/* What a snapshot says of each plug-in: from its nodes, or without those from stacks. */
#ifndef MODEL_PLUGINS_H
#define MODEL_PLUGINS_H

#include "model/snapshot.h"

/* That of the innermost frame in a plug-in's file; or NULL. STACK may be NULL. */
const struct plugin_code *plugin_code_of(const struct cbt_snapshot *snapshot,
					 const struct stack *stack);

/* The node, or its nearest ancestor, that is a plug-in's; or NULL. */
const struct node *plugin_node_of(const struct cbt_snapshot *snapshot, int id);

/* What an instance's nodes share, under whichever parents. It has no padding. */
struct plugin_key {
	uint64_t name, id, number, pid;
};

/* NODE is NULL if only stacks show the plug-in. */
struct plugin_key plugin_instance_key(const struct plugin *plugin, const struct node *node);

/* The findings of one kind and name. */
struct plugin_sin {
	const struct finding *finding; /* the first */
	uint64_t count;
};

/* One instance, under whichever parents; or one piece of plugin_code. */
struct plugin_total {
	const struct node *node; /* its first; NULL if only stacks show it */
	const char *name;
	uint64_t calls, timed, time_ns;
	uint64_t worst_ns;	     /* without a node, the longest late call that was seen in it */
	uint64_t period_ns;	     /* of the stream around it, or 0 */
	double load;		     /* its share of the period; 0 for unknown */
	VEC(struct plugin_sin) sins; /* commonest first */
};

struct plugin_totals {
	VEC(struct plugin_total); /* costliest first */
};

/* False when out of memory. Free TOTALS either way. */
bool plugin_totals_build(struct plugin_totals *totals, const struct cbt_snapshot *snapshot);
void plugin_totals_free(struct plugin_totals *totals);

#endif
