#include "diagnose/pipelines/rivals.h"

#include "model/figures.h"
#include "model/meaning.h"

#define USABLE_SHARE 0.85 /* of the cores, since threads also wait for one another */

/* NULL if its chain has no wait for a core, or only for an idle one. */
static const struct thread_info *holder_of_core(const struct call *call, int tid)
{
	for (size_t i = 1; call->tid == tid && i < call->chain.count; i++)
		if (call->chain.items[i - 1].state == LINK_READY)
			return call->chain.items[i].thread.pid ? &call->chain.items[i].thread
							       : NULL;
	return NULL;
}

static size_t count_namesakes(const struct cbt_snapshot *snapshot, int tid, const char *name)
{
	size_t count = 0;

	VEC_EACH(call, &snapshot->slowest_calls) {
		const struct thread_info *holder = holder_of_core(call, tid);

		count += holder && !text_compare(holder->comm, name);
	}
	return count;
}

struct rivals rivals_of_stage(const struct cbt_snapshot *snapshot, const struct pipeline *pipeline,
			      const struct pipeline_stage *stage)
{
	struct rivals rivals = { 0 };
	const char *leader = NULL;
	size_t lead = 0;

	VEC_EACH(call, &snapshot->slowest_calls) {
		const struct thread_info *holder = holder_of_core(call, stage->tid);

		if (!holder)
			continue;
		if (holder->pid == pipeline->pid) {
			rivals.own++;
			continue;
		}
		rivals.foreign++;
		/* A majority vote, in one pass. */
		leader = lead ? leader : holder->comm;
		lead = text_compare(leader, holder->comm) ? lead - 1 : lead + 1;
	}
	if (leader &&
	    2 * count_namesakes(snapshot, stage->tid, leader) > rivals.own + rivals.foreign)
		rivals.name = leader;
	return rivals;
}

bool process_would_fit(const struct cbt_snapshot *snapshot, const struct pipeline *pipeline)
{
	double used = 0, cores = strtod(machine_fact(snapshot, "cpus") ?: "0", NULL);

	VEC_EACH(thread, &snapshot->activity)
		if (thread->pid == pipeline->pid && thread->run_ns == pipeline->run_ns)
			used += ratio(thread->cpu_ns, thread->observed_ns);
	return used * pipeline_expected_rate(pipeline) <
	       USABLE_SHARE * cores * pipeline_rate(pipeline);
}
