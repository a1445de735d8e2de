#include "collect/paces.h"

#define MOST_UNJUDGED 64

struct followed_stream {
	uint32_t node, tid;
	struct period_tracker tracker;
};

/* The threads of one process that each ended too soon to show a period, taken together. */
struct short_lives {
	uint32_t pid;
	struct period_tracker tracker;
	VEC(uint32_t) unjudged; /* their ids */
};

static void free_short_lives(struct short_lives *lives)
{
	period_free(&lives->tracker);
	VEC_FREE(&lives->unjudged);
	*lives = (struct short_lives){ 0 };
}

static const struct callback *callback_of(const struct paces *paces, const struct node_facts *node)
{
	return &paces->plan->callbacks.items[node->entry.callback];
}

void paces_free(struct paces *paces)
{
	TABLE_EACH(struct followed_stream, stream, &paces->streams)
		period_free(&stream->tracker);
	table_free(&paces->streams);
	TABLE_EACH(struct short_lives, lives, &paces->short_lives)
		free_short_lives(lives);
	table_free(&paces->short_lives);
}

static void judge_again(struct paces *paces, uint32_t node, uint32_t tid, uint64_t deadline)
{
	RESULTS_EACH(results, paces->results)
		accumulator_judge_again(results, node, tid, deadline);
	paces->listener->rank_slow_calls(paces->context);
}

static void infer(struct paces *paces, uint32_t index, struct followed_stream *stream,
		  const struct stretch *calls, uint64_t now)
{
	struct node_facts *node = node_at(paces->nodes, stream->node);
	const struct callback *callback = callback_of(paces, node);
	struct pace before = pace_for(callback, stream->tracker.period), pace;
	struct period_news news = period_follow(&stream->tracker, calls, now);

	pace = pace_for(callback, stream->tracker.period);
	paces->results->run->out_of_memory |= news.out_of_memory;
	if (news.has_false_gaps)
		RESULTS_EACH(results, paces->results)
			accumulator_take_back_gaps(results, stream->node, stream->tid,
						   news.false_gaps, news.since);
	if (news.changed_from)
		paces->listener->period_changed(paces->context, node_label(node, callback),
						news.changed_from, pace.period);
	if (!pace.period)
		return;
	node->latest_period = pace.period;
	paces->listener->set_stream(paces->context, index, pace);
	if (!before.deadline)
		judge_again(paces, stream->node, stream->tid, pace.deadline);
}

static void end_life(struct paces *paces, uint32_t pid, struct followed_stream *ended, uint64_t now)
{
	struct node_facts *node = node_at(paces->nodes, ended->node);
	struct short_lives *lives =
		table_get(&paces->short_lives, &ended->node, sizeof(ended->node), sizeof(*lives));
	struct pace pace;

	if (!lives)
		return;
	if (lives->pid != pid || ended->tracker.steady_count)
		free_short_lives(lives);
	lives->pid = pid;
	/* A long life's period is only a candidate: the next thread may have another buffer size.
	 */
	if (ended->tracker.steady_count) {
		lives->tracker.period = ended->tracker.period;
		return;
	}
	period_follow(&lives->tracker, &ended->tracker.recent, now);
	pace = pace_for(callback_of(paces, node), lives->tracker.period);
	if (pace.period &&
	    !period_is_near(hist_percentile(&ended->tracker.recent.intervals, 50), pace.period))
		return;
	if (lives->unjudged.count < MOST_UNJUDGED)
		VEC_APPEND(&lives->unjudged, &ended->tid, 1);
	if (!pace.period)
		return;
	node->latest_period = ended->tracker.period = pace.period;
	paces->listener->bequeath(paces->context, ended->node, pid, pace);
	VEC_EACH(tid, &lives->unjudged)
		judge_again(paces, ended->node, *tid, pace.deadline);
	lives->unjudged.count = 0;
}

void paces_follow_stream(struct paces *paces, uint32_t index, const struct stream *stream,
			 const struct stream_stats *stats, const struct cbt_hist *intervals,
			 uint64_t now)
{
	const struct node_facts *node = node_at(paces->nodes, stream->node);
	struct followed_stream *followed =
		node ? table_get(&paces->streams, &index, sizeof(index), sizeof(*followed)) : NULL;
	const struct stretch calls = { .intervals = *intervals,
				       .late = stats->late,
				       .gaps = stats->gaps,
				       .busy_ns = stats->busy_ns - stats->longest_ns };
	bool ended = stream->state == STREAM_DRAINING;
	struct stream_load load = { index, { 0, stats->calls, stats->busy_ns, stats->longest_ns } };

	if (!followed)
		return;
	if (!followed->tid)
		*followed = (struct followed_stream){
			stream->node, stream->tid,
			.tracker.period = stream->pace.period ?: node->entry.pace.period
		};
	if (node->entry.infers_period)
		infer(paces, index, followed, &calls, now);
	else if (stream->pace.period)
		paces->listener->set_stream(paces->context, index, (struct pace){ 0 });
	if (ended && node->entry.infers_period)
		end_life(paces, stream->pid, followed, now);
	load.calls.period_ns = followed->tracker.period;
	RESULTS_EACH(results, paces->results)
		accumulator_add_load(results, stream->node, &load, ended);
	if (ended) {
		period_free(&followed->tracker);
		table_remove(&paces->streams, followed);
	}
}

void paces_declare(struct paces *paces, uint32_t id, uint64_t period)
{
	struct node_facts *node = node_at(paces->nodes, id);
	bool had_deadline = node->entry.pace.deadline;

	if (node->entry.pace.period == period)
		return;
	node->period_source = PERIOD_DECLARED;
	node->shares_exact = false;
	node->entry.pace = pace_for(callback_of(paces, node), period);
	node->entry.infers_period = false;
	paces->listener->set_node(paces->context, id, node->entry.pace);
	if (!had_deadline)
		judge_again(paces, id, 0, node->entry.pace.deadline);
}

uint64_t paces_deadline(const struct paces *paces, uint32_t id, uint32_t tid)
{
	const struct node_facts *node = node_at(paces->nodes, id);

	if (!node || !node->entry.infers_period)
		return node ? node->entry.pace.deadline : 0;
	TABLE_EACH(const struct followed_stream, stream, &paces->streams)
		if (stream->node == id && stream->tid == tid)
			return pace_for(callback_of(paces, node), stream->tracker.period).deadline;
	return 0;
}
