#include "collect/graphs/tally.h"

#include "model/xrun_tally.h"

#include <string.h>

static enum xrun_cause cause_of(const struct kept_glitch *kept, const struct glitch_step *step)
{
	const struct raw_chain *chain = &kept->chain.raw;

	if (was_stolen_from(&kept->glitch, step))
		return XRUN_STEAL;
	if (step->usual_busy_ns > kept->glitch.period_ns && kept->glitch.period_ns)
		return XRUN_OVERLOAD;
	if (chain->count && chain->links->state == LINK_RUNNING)
		return XRUN_CPU;
	if (chain->count && chain->links->state == LINK_READY)
		return chain->count > 1 && chain->links[1].who.pid ? XRUN_PREEMPTED : XRUN_WAKEUP;
	if (step->wait_ns + step->usual_busy_ns > step->busy_ns + step->usual_wait_ns)
		return XRUN_WAKEUP;
	return chain->count ? XRUN_BLOCKED : XRUN_UNKNOWN;
}

/* A copy of NAME that lasts as long as GRAPH, unless it has one or has too many. */
static const char *lasting_name(struct live_graph *graph, const char *name)
{
	const char *counted = xrun_tally_name(&graph->counts[BOOK_OF_RUN].tallies, name);
	const void *copy;

	if (counted != name || !name)
		return counted;
	copy = table_get(&graph->culprits, name, strlen(name), 1);
	graph->books->out_of_memory |= !copy;
	return copy ? table_key(copy) : NULL;
}

static void add_tally(struct live_graph *graph, struct xrun_tally tally, const char *culprit)
{
	tally.culprit = lasting_name(graph, culprit);
	for (enum book book = 0; book < BOOKS; book++)
		graph->books->out_of_memory |= !xrun_tally_add(&graph->counts[book].tallies, tally);
}

void tally_member(struct live_graph *graph, struct live_member *member)
{
	VEC_EACH(tally, &member->untallied)
		add_tally(graph, *tally, member->name);
	VEC_FREE(&member->untallied);
}

void tally_glitch(struct live_graph *graph, struct live_member *culprit,
		  const struct kept_glitch *kept, const struct kept_step *step)
{
	struct books *books = graph->books;
	const struct raw_link *links = kept->chain.raw.links;
	struct glitch_event event = { graph->server, .glitch = kept->glitch,
				      .cause = kept->glitch.kind == GLITCH_UNDERRUN ? XRUN_UNKNOWN
										    : XRUN_CHAIN };
	struct xrun_tally tally = { .kind = kept->glitch.kind, .count = 1 };

	memcpy(event.graph, graph->name, sizeof(event.graph));
	if (step) {
		event.step = *step;
		event.cause = cause_of(kept, &step->step);
	}
	if (event.cause == XRUN_CPU || event.cause == XRUN_BLOCKED)
		event.stack = stack_of(&books->stacks->index, links->who.stack);
	if (event.cause == XRUN_PREEMPTED)
		memcpy(event.holder, links[1].who.comm, sizeof(event.holder) - 1);
	tally.cause = event.cause;
	if (culprit)
		books->out_of_memory |= !xrun_tally_add(&culprit->untallied, tally);
	else /* The kernel's workers have ever new names. */
		add_tally(graph, tally,
			  *event.holder && !links[1].who.in_kernel ? event.holder : NULL);
	if (books->on_glitch)
		books->on_glitch(books->listener, &event);
}
