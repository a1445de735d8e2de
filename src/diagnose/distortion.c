#include "diagnose/distortion.h"

#include "model/words.h"

#define MAX_NAMED_NODES (DISTORTION_MAX_SENTENCES - 1)
/* Tracing distorts a callback from this share of its mean duration, or of a core. */
#define DISTORTS_CALL 0.25
#define DISTORTS_CORE 0.05
/* A short callback's figures explain nothing while that cost is below this share of the deadline.
 */
#define MATTERS_TO_DEADLINE 0.02

static bool matters(const struct cbt_snapshot *snapshot, const struct node *node, double cost)
{
	const struct node *root = snapshot_root_of(snapshot, node->id);

	/* A stage has a frame's time, of which the probes take a trifle. */
	return node->kind != NODE_STAGE &&
	       cost >= MATTERS_TO_DEADLINE * (double)root->deadline_ns * (double)node_count(root);
}

size_t distortion_sentences(const struct cbt_snapshot *snapshot,
			    struct long_text sentences[DISTORTION_MAX_SENTENCES])
{
	size_t distorted = 0;

	VEC_EACH(node, &snapshot->nodes) {
		double cost = (double)node->overhead_ns * (double)node->duration.count;
		bool is_short = cost > DISTORTS_CALL * (double)node->duration.sum &&
				matters(snapshot, node, cost);
		bool is_hot = ratio(cost, snapshot->elapsed_ns) > DISTORTS_CORE;

		if ((!is_short && !is_hot) || distorted++ >= MAX_NAMED_NODES)
			continue;
		sentences[distorted - 1] = long_text(
			"%.300s is so %s that the probes distort it: they add about %s to calls "
			"of %s, %s of a core.",
			node_text(snapshot, node).text, is_short ? "short" : "hot",
			text_time(node->overhead_ns).text,
			text_time(node->duration.sum / node->duration.count).text,
			share(cost, snapshot->elapsed_ns).text);
	}
	if (distorted <= MAX_NAMED_NODES)
		return distorted;
	sentences[MAX_NAMED_NODES] =
		long_text("the probes also distort %s.",
			  counted(distorted - MAX_NAMED_NODES, "other callback").text);
	return DISTORTION_MAX_SENTENCES;
}
