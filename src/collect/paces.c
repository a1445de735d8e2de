#include "collect/paces.h"

#include "base/clock.h"
#include "collect/held_gaps.h"

#define MOST_UNJUDGED 64

struct followed_stream {
	uint32_t node, tid;
	struct stream_pace decision;
	struct pace pace; /* in force */
	bool is_declared;
	uint64_t called_at;
};

/* The threads of one process that each ended too soon to show a period, taken together. */
struct short_lives {
	uint32_t pid;
	struct period_tracker tracker;
	VEC(uint32_t) unjudged; /* their ids */
};

static void free_short_lives(struct short_lives *lives)
{
	period_clear(&lives->tracker);
	VEC_FREE(&lives->unjudged);
	*lives = (struct short_lives){ 0 };
}

static const struct callback *callback_of(const struct paces *paces, const struct node_facts *node)
{
	return &paces->plan->callbacks.items[node->entry.callback];
}

void paces_forget_gaps(struct paces *paces)
{
	TABLE_EACH(struct held_gaps, held, &paces->held_gaps)
		held_gaps_free(held);
	table_free(&paces->held_gaps);
}

void paces_free(struct paces *paces)
{
	TABLE_EACH(struct followed_stream, stream, &paces->streams)
		stream_pace_free(&stream->decision);
	table_free(&paces->streams);
	TABLE_EACH(struct short_lives, lives, &paces->short_lives)
		free_short_lives(lives);
	table_free(&paces->short_lives);
	paces_forget_gaps(paces);
}

static void judge_again(struct paces *paces, uint32_t node, uint32_t tid, uint64_t deadline)
{
	RESULTS_EACH(results, paces->results)
		accumulator_judge_again(results, node, tid, deadline);
	paces->listener->rank_slow_calls(paces->context);
}

/* A deadline that the user gave holds, as a time or as a share of the period. */
static struct pace pace_by(const struct callback *callback, uint64_t period, uint64_t deadline)
{
	return callback->deadline_ns || callback->deadline_share > 0
		       ? pace_for(callback, period)
		       : (struct pace){ period, deadline };
}

static void search_for_clocks(struct paces *paces, struct followed_stream *followed,
			      const struct stream *stream, uint64_t now)
{
	const struct stream_pace *sibling = NULL;

	if (!stream_pace_wants_search(&followed->decision, now))
		return;
	TABLE_EACH(const struct followed_stream, other, &paces->streams)
		if (other != followed && other->tid == followed->tid &&
		    other->decision.candidates.count &&
		    now - other->decision.searched_at < SECOND / 2)
			sibling = &other->decision;
	stream_pace_search(&followed->decision, stream, sibling, now);
}

static void add_load(struct paces *paces, uint32_t index, const struct followed_stream *followed,
		     const struct stream_stats *stats, bool is_last)
{
	const struct stream_load load = { index,
					  { followed->pace.period, stats->calls, stats->busy_ns,
					    stats->longest_ns },
					  followed->pace.deadline,
					  followed->is_declared };

	RESULTS_EACH(results, paces->results)
		accumulator_add_load(results, followed->node, &load, is_last);
}

static void tell_stream(struct paces *paces, uint32_t index, const struct followed_stream *followed,
			const struct clock *clock, const struct callback *callback)
{
	const struct stream_clock source = {
		.longest_silence = clock->longest_silence,
		.address = clock->size_address,
		.value = clock->size,
		.is_timer = followed->decision.source == PACE_OF_TIMER,
		.is_deep = clock->deadline > clock->period &&
			   followed->pace.deadline == clock->deadline,
		.deadline_is_fixed = callback->deadline_ns,
	};

	paces->listener->set_stream(paces->context, index, followed->pace, &source);
}

/* Returns the calls of STATS that are not yet in a load. */
static struct stream_stats set_pace(struct paces *paces, uint32_t index,
				    struct followed_stream *followed, struct stream_stats stats)
{
	struct node_facts *node = node_at(paces->nodes, followed->node);
	const struct callback *callback = callback_of(paces, node);
	const struct clock clock = stream_pace_now(&followed->decision);
	const struct pace before = followed->pace;
	bool is_declared = followed->decision.source >= PACE_OF_TIMER;
	/* What was inferred before a declaration was found is only corrected by it. */
	bool has_changed = before.period && !period_is_near(clock.period, before.period) &&
			   (followed->is_declared || !is_declared);

	if (!clock.period && !before.period)
		return stats;
	if (has_changed || (followed->is_declared && !is_declared)) {
		/* The calls around the change count with the longer period. */
		add_load(paces, index, followed,
			 clock.period < before.period ? &stats : &(struct stream_stats){ 0 }, true);
		if (clock.period < before.period)
			stats = (struct stream_stats){ 0 };
	}
	if (has_changed && clock.period)
		paces->listener->period_changed(paces->context, node_label(node, callback),
						before.period, clock.period);
	followed->pace = pace_by(callback, clock.period, clock.deadline);
	followed->is_declared = is_declared;
	tell_stream(paces, index, followed, &clock, callback);
	node->latest_pace = followed->pace;
	node->period_source = is_declared ? PERIOD_DECLARED : PERIOD_INFERRED;
	if (!before.deadline)
		judge_again(paces, followed->node, followed->tid, followed->pace.deadline);
	return stats;
}

static void end_life(struct paces *paces, uint32_t pid, struct followed_stream *ended)
{
	struct node_facts *node = node_at(paces->nodes, ended->node);
	const struct period_tracker *own = &ended->decision.tracker;
	struct short_lives *lives =
		table_get(&paces->short_lives, &ended->node, sizeof(ended->node), sizeof(*lives));
	struct pace pace;

	if (!lives)
		return;
	if (lives->pid != pid || own->steady_count)
		free_short_lives(lives);
	lives->pid = pid;
	/* A long life's period is only a candidate: the next thread may have another buffer size.
	 */
	if (own->steady_count) {
		lives->tracker.period = own->period;
		return;
	}
	stretch_add(&lives->tracker.recent, &own->recent);
	if (period_judge(&lives->tracker))
		period_clear(&lives->tracker);
	pace = pace_for(callback_of(paces, node), lives->tracker.period);
	if (pace.period &&
	    !period_is_near(hist_percentile(&own->recent.intervals, 50), pace.period))
		return;
	if (lives->unjudged.count < MOST_UNJUDGED)
		VEC_APPEND(&lives->unjudged, &ended->tid, 1);
	if (!pace.period)
		return;
	if (!ended->is_declared)
		node->latest_pace = ended->pace = pace;
	paces->listener->bequeath(paces->context, ended->node, pid, pace);
	VEC_EACH(tid, &lives->unjudged)
		judge_again(paces, ended->node, *tid, pace.deadline);
	lives->unjudged.count = 0;
}

static struct held_gaps *gaps_of(struct paces *paces, uint32_t node, uint32_t tid)
{
	const uint32_t key[] = { node, tid };
	struct held_gaps *held = table_get(&paces->held_gaps, key, sizeof(key), sizeof(*held));

	paces->results->run->out_of_memory |= !held;
	if (held)
		held->node = node;
	return held;
}

bool paces_hold_gap(struct paces *paces, const struct kept_call *call)
{
	const struct call_record *record = &call->record;
	const struct node_facts *node = node_at(paces->nodes, record->node);
	struct held_gaps *held = record->kind == CALL_GAP && node && node->entry.infers_period
					 ? gaps_of(paces, record->node, record->self.tid)
					 : NULL;

	return held && held_gaps_add_record(held, call);
}

static void follow_gaps(struct paces *paces, struct followed_stream *followed,
			const struct stream_stats *stats, const struct cbt_hist *intervals,
			uint64_t period_before, bool ended)
{
	struct stream_pace *decision = &followed->decision;
	const struct clock clock = stream_pace_now(decision);
	struct held_gaps *held = gaps_of(paces, followed->node, followed->tid);
	uint64_t longest_silence = clock.longest_silence;
	bool is_settled = !stats->ends_in_gap && stream_pace_is_decided(decision);

	if (!held)
		return;
	/* A slower period explains the gaps that led up to it, even if it has ended since. */
	if (held->count && held->ruling.longest_silence > longest_silence)
		longest_silence = held->ruling.longest_silence;
	paces->results->run->out_of_memory |= !held_gaps_add(held, stats, intervals, period_before);
	held->ruling =
		(struct gap_ruling){ longest_silence, decision->was_paused, clock.resumes_by_wake };
	if (is_settled || ended)
		held_gaps_release(held, paces->results);
	if (is_settled && !clock.is_paused)
		decision->was_paused = false;
}

void paces_follow_stream(struct paces *paces, uint32_t index, const struct stream *stream,
			 const struct stream_stats *stats, const struct cbt_hist *intervals,
			 uint64_t now)
{
	const struct node_facts *node = node_at(paces->nodes, stream->node);
	struct followed_stream *followed =
		node ? table_get(&paces->streams, &index, sizeof(index), sizeof(*followed)) : NULL;
	const struct stretch calls = {
		*intervals,   stats->late,   stats->busy_ns - stats->longest_ns,
		stats->wakes, stats->sleeps, stats->ticks
	};
	bool ended = stream->state == STREAM_DRAINING;
	struct stream_stats load = *stats;
	const struct callback *callback;
	uint64_t period;

	if (!followed)
		return;
	callback = callback_of(paces, node);
	period = stream->pace.period ?: node->entry.pace.period;
	if (!followed->tid)
		*followed = (struct followed_stream){
			stream->node, stream->tid,
			.decision = { &paces->listener->clocks, paces->context, stream->pid,
				      callback->kind == CALLBACK_THREAD || callback->paced_by,
				      .tracker.period = period }
		};
	followed->called_at = now;
	if (node->entry.infers_period) {
		search_for_clocks(paces, followed, stream, now);
		paces->results->run->out_of_memory |=
			!stream_pace_follow(&followed->decision, &calls, stats, now);
		load = set_pace(paces, index, followed, load);
	} else if (stream->pace.period) {
		paces->listener->set_stream(paces->context, index, (struct pace){ 0 },
					    &(struct stream_clock){ 0 });
	}
	follow_gaps(paces, followed, stats, intervals, period, ended || !node->entry.infers_period);
	if (ended && node->entry.infers_period && !followed->decision.never_infers)
		end_life(paces, stream->pid, followed);
	add_load(paces, index, followed, &load, ended);
	if (ended) {
		stream_pace_free(&followed->decision);
		table_remove(&paces->streams, followed);
	}
}

static void set_node_pace(struct paces *paces, uint32_t id, struct pace pace, bool keeps_streams)
{
	struct node_facts *node = node_at(paces->nodes, id);
	bool had_deadline = node->entry.pace.deadline;

	node->shares_exact = false;
	node->entry.pace = pace;
	node->entry.infers_period = keeps_streams;
	paces->listener->set_node(paces->context, id, pace, keeps_streams);
	if (!had_deadline)
		judge_again(paces, id, 0, pace.deadline);
}

void paces_declare(struct paces *paces, uint32_t id, uint64_t period)
{
	struct node_facts *node = node_at(paces->nodes, id);

	if (node->entry.pace.period == period)
		return;
	node->period_source = PERIOD_DECLARED;
	set_node_pace(paces, id, pace_for(callback_of(paces, node), period), false);
}

/* The pace of thread TID, by preference a declared one; PERIOD_NONE if it has none. */
static enum period_source find_lender(const struct paces *paces, pid_t tid, struct pace *pace)
{
	enum period_source source = PERIOD_NONE;

	TABLE_EACH(const struct followed_stream, stream, &paces->streams)
		if ((pid_t)stream->tid == tid && stream->pace.period && source != PERIOD_DECLARED) {
			source = stream->is_declared ? PERIOD_DECLARED : PERIOD_INFERRED;
			*pace = stream->pace;
		}
	VEC_EACH(node, paces->nodes)
		if (!source && node->entry.ready && node->entry.pace.deadline &&
		    node->entry.pace.period && callback_of(paces, node)->tid == tid) {
			source = node->period_source;
			*pace = node->entry.pace;
		}
	return source;
}

static void lend_pace(struct paces *paces, uint32_t id)
{
	struct node_facts *node = node_at(paces->nodes, id);
	const struct callback *callback = node ? callback_of(paces, node) : NULL;
	enum period_source source;
	struct pace pace;

	if (!callback || !callback->paced_by || !node->entry.infers_period ||
	    node->latest_pace.period)
		return;
	source = find_lender(paces, callback->paced_by, &pace);
	if (!source)
		return;
	node->period_source = source;
	pace = pace_by(callback, pace.period, pace.deadline);
	if (pace.period != node->entry.pace.period || pace.deadline != node->entry.pace.deadline)
		set_node_pace(paces, id, pace, true);
}

void paces_end_tick(struct paces *paces, uint64_t now)
{
	struct held_gaps *next = table_next(&paces->held_gaps, NULL);

	for (uint32_t id = 0; id < paces->nodes->count; id++)
		lend_pace(paces, id);
	TABLE_EACH(struct followed_stream, stream, &paces->streams)
		if (now - stream->called_at > stream->pace.deadline + SERIES_BIN_NS / 2)
			stream_pace_check_pause(&stream->decision, now);
	while (next) {
		struct held_gaps *held = next;

		next = table_next(&paces->held_gaps, held);
		if (!held_gaps_expire(held, paces->results, now)) {
			held_gaps_free(held);
			table_remove(&paces->held_gaps, held);
		}
	}
}

uint64_t paces_deadline(const struct paces *paces, uint32_t id, uint32_t tid)
{
	const struct node_facts *node = node_at(paces->nodes, id);

	if (!node || !node->entry.infers_period)
		return node ? node->entry.pace.deadline : 0;
	TABLE_EACH(const struct followed_stream, stream, &paces->streams)
		if (stream->node == id && stream->tid == tid && stream->pace.period)
			return stream->pace.deadline;
	return node->entry.pace.deadline;
}
