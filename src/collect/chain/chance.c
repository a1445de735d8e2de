#include "collect/chain/chance.h"

#include "model/meaning.h"

#define CALLS_TO_TELL 3

static bool is_usual(const struct call *calls, size_t count, const struct call *call)
{
	size_t alike = 0, agreeing = 0;

	for (const struct call *other = calls; other < calls + count; other++) {
		if (other->node != call->node || other->cause != call->cause ||
		    text_compare(other->detail, call->detail))
			continue;
		alike++;
		agreeing += call_polled(other) &&
			    other->chain.items[1].thread.tid == call->chain.items[1].thread.tid;
	}
	if (call->cause != CAUSE_CPU || call_spins(call))
		return 2 * agreeing >= alike;
	/* Nothing else says that it polled. Two threads that share out work end together too. */
	return call->chain.items[1].state == LINK_ASLEEP && !call->chain.items[1].was_asked &&
	       agreeing >= CALLS_TO_TELL && 4 * agreeing >= 3 * alike;
}

void drop_chance_links(struct call *calls, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (call_polled(&calls[i]) && !is_usual(calls, count, &calls[i]))
			calls[i].chain.count = calls[i].cause == CAUSE_CPU ? 0 : 1;
}
