#include "diagnose/plugins.h"

#include "model/plugins.h"

#include <sys/param.h>

/* A short call has a sample or two, which may fall in any plug-in: other calls must agree. */
#define SAMPLES_TO_TELL 3
#define SHARE_TO_AGREE 0.3

/* What the spot's samples exceed those that its code gets in a call on time. */
static double excess_of(const struct cbt_snapshot *snapshot, const struct call *call,
			const struct hot_spot *spot)
{
	double usual = hist_percentile(&snapshot_node(snapshot, call->node)->oncpu, 50), all = 0;

	VEC_EACH(other, &call->hot_spots)
		all += (double)other->count;
	usual = MAX(spot->usual_share, 0) * all * MIN(ratio(usual, call->breakdown[CAUSE_CPU]), 1);
	return MAX((double)spot->count - usual, 0);
}

static void add(struct plugin_samples *samples, const struct plugin_code *code, double count,
		struct texts *texts)
{
	double *sum =
		code ? table_get(&samples->counts, &code, sizeof(void *), sizeof(*sum)) : NULL;

	texts->out_of_memory |= code && !sum;
	if (sum) {
		*sum += count;
		samples->all += count;
	}
}

static void add_call(struct plugin_samples *samples, const struct cbt_snapshot *snapshot,
		     const struct call *call, struct texts *texts)
{
	VEC_EACH(spot, &call->hot_spots) {
		const struct plugin_code *code = plugin_code_of(snapshot, spot->stack);

		if (code)
			add(samples, code, excess_of(snapshot, call, spot), texts);
	}
}

static void add_chain(struct plugin_samples *samples, const struct cbt_snapshot *snapshot,
		      const struct call *call, struct texts *texts)
{
	VEC_EACH(link, &call->chain)
		if (link->state == LINK_RUNNING && link->thread.tid != call->tid)
			add(samples, plugin_code_of(snapshot, link->stack), 1, texts);
}

/* Of no thread, so that only its chain is looked at. */
static struct call call_of_glitch(const struct glitch *glitch)
{
	return (struct call){ .tid = -1, .chain = { glitch->chain.items, glitch->chain.count, 0 } };
}

void plugin_samples_count(struct plugin_samples *samples, const struct cbt_snapshot *snapshot,
			  struct texts *texts)
{
	if (!snapshot->plugin_code.count)
		return;
	VEC_EACH(call, &snapshot->late_calls) {
		if (call->cause == CAUSE_CPU)
			add_call(samples, snapshot, call, texts);
		add_chain(samples, snapshot, call, texts);
	}
	VEC_EACH(glitch, &snapshot->glitches) {
		const struct call call = call_of_glitch(glitch);

		add_chain(samples, snapshot, &call, texts);
	}
}

static bool others_agree(const struct plugin_samples *samples, const struct plugin_code *code)
{
	const double *count = table_find(&samples->counts, &code, sizeof(void *));

	return count && *count > 0 && *count >= SHARE_TO_AGREE * samples->all;
}

static const struct plugin_code *computing_in(const struct stall *stall,
					      const struct plugin_samples *samples)
{
	const struct plugin_code *best = NULL;
	struct plugin_samples own = { 0 };
	double most = 0;

	add_call(&own, stall->snapshot, stall->call, stall->texts);
	TABLE_EACH(const double, count, &own.counts) {
		const struct plugin_code *code =
			*(const struct plugin_code *const *)table_key(count);
		bool is_evident = *count >= SAMPLES_TO_TELL && *count > own.all / 2;

		if (*count > most && (is_evident || others_agree(samples, code))) {
			most = *count;
			best = code;
		}
	}
	table_free(&own.counts);
	return best;
}

/* The plug-in that the blamed thread was in. */
static const struct plugin_code *find_code(const struct problem *problem, const struct stall *stall,
					   const struct plugin_samples *samples)
{
	const struct call *call = stall->call;

	if (problem->blame.tid == call->tid)
		return call->cause == CAUSE_CPU ? computing_in(stall, samples)
						: plugin_code_of(stall->snapshot, call->stack);
	VEC_EACH(link, &call->chain) {
		const struct plugin_code *code =
			link->thread.tid == problem->blame.tid
				? plugin_code_of(stall->snapshot, link->stack)
				: NULL;

		if (code && (link->state != LINK_RUNNING || others_agree(samples, code)))
			return code;
	}
	return NULL;
}

/* The other kinds blame a lock's holder, the scheduler or the machine, whatever code was running.
 */
static bool blames_code(const struct problem *problem)
{
	static const char *const kinds[] = { "slow_code", "overload", "waiting", "page_faults",
					     "denormals" };

	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
		if (!text_compare(problem->kind, kinds[i]))
			return true;
	return false;
}

void blame_plugin(struct problem *problem, const struct stall *stall,
		  const struct plugin_samples *samples)
{
	struct blame *blame = &problem->blame;
	const struct plugin_code *code;

	if (!stall->snapshot->plugin_code.count ||
	    (blame->callback && plugin_node_of(stall->snapshot, blame->callback->id)))
		return;
	code = blames_code(problem) ? find_code(problem, stall, samples) : NULL;
	if (!code) {
		code = stall->call->cause == CAUSE_BLOCKED
			       ? plugin_code_of(stall->snapshot, stall->call->stack)
			       : NULL;
		evidence_text(problem, "waiting_plugin", code ? code->plugin.name : NULL);
		return;
	}
	if (blame->module != code->module)
		blame->function = NULL;
	blame->name = code->plugin.name;
	blame->module = code->module;
	blame->callback = NULL;
	evidence_text(problem, "plugin", code->plugin.id ?: code->plugin.name);
	problem->summary = texts_format(stall->texts, "%s That is the plug-in %.300s.",
					problem->summary, blame->name);
}

void blame_plugin_of_glitch(struct problem *problem, const struct stall *stall,
			    const struct glitch *glitch, const struct plugin_samples *samples)
{
	const struct call call = call_of_glitch(glitch);
	struct stall own = *stall;

	own.call = &call;
	blame_plugin(problem, &own, samples);
}
