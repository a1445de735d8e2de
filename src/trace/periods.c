/* Infers a root's period from its intervals, refines it, and follows it when it changes. */
#include "trace/ledger.h"

#include "base/text.h"

#define SHORTEST_PERIOD_NS 250000
#define ENOUGH_INTERVALS 10
#define STEADY_PERCENT 75 /* of the intervals lie within a quarter of their median */
#define SILENT_PERIODS 4

const struct callback *callback_of(const struct cbt_trace *trace, const struct node_entry *node)
{
	return node->callback < trace->plan->callbacks.count
		       ? &trace->plan->callbacks.items[node->callback]
		       : NULL;
}

static struct node_state *state_of(struct cbt_trace *trace, uint32_t id)
{
	const struct node_entry *node = &trace->kernel->state->nodes[id];
	const struct callback *callback = callback_of(trace, node);
	struct node_state *state = trace->nodes[id];

	if (state)
		return state;
	state = trace->nodes[id] = calloc(1, sizeof(*state));
	if (state) {
		state->period_inferred = callback && callback->period_inferred;
		state->shares_exact = node->period && !state->period_inferred;
		state->recent.began_at = node->first_start;
	}
	return state;
}

static void set_period(struct cbt_trace *trace, uint32_t id, uint64_t period)
{
	struct node_entry *node = &trace->kernel->state->nodes[id];
	uint64_t deadline = deadline_for(callback_of(trace, node), period);
	bool first = !node->deadline;

	STORE(node->period, period);
	STORE(node->deadline, deadline);
	if (!first || node->parent != NONE)
		return;
	LEDGER_EACH(ledger, trace)
		trace->out_of_memory |=
			!ledger_judge_again(ledger, id, deadline, trace->options->keep_late);
	reset_ranking(&trace->kernel->state->slow, SLOWEST_CALLS);
}

static bool is_near(uint64_t value, uint64_t period)
{
	return value >= period - period / 4 && value <= period + period / 4;
}

/* The count and sum of the intervals near PERIOD. */
static uint64_t sum_near(const struct cbt_hist *intervals, uint64_t period, uint64_t *count)
{
	uint64_t sum = 0;

	*count = intervals->count;
	if (is_near(intervals->min, period) && is_near(intervals->max, period))
		return intervals->sum;
	*count = 0;
	VEC_EACH(bin, &intervals->bins) {
		if (is_near(bin->value, period)) {
			*count += bin->count;
			sum += bin->value * bin->count;
		}
	}
	return sum;
}

static void adopt_period(struct cbt_trace *trace, uint32_t id, uint64_t period)
{
	struct node_state *state = trace->nodes[id];
	const struct node_entry *node = &trace->kernel->state->nodes[id];
	const struct callback *callback = callback_of(trace, node);

	if (node->period) {
		trace_notice(trace, CBT_NOTICE_INFO, "the period of %s changed from %s to %s",
			     callback ? callback->name : scope_name(trace, node),
			     text_time(node->period).text, text_time(period).text);
		if (period > node->period)
			state->period_just_grew = true;
	}
	state->period_inferred = true;
	state->steady_sum = state->steady_count = 0;
	set_period(trace, id, period);
}

static void judge_stretch(struct cbt_trace *trace, uint32_t id)
{
	struct node_state *state = trace->nodes[id];
	const struct stretch *recent = &state->recent;
	uint64_t period = trace->kernel->state->nodes[id].period;
	uint64_t median = hist_percentile(&recent->intervals, 50), count, sum;

	sum = sum_near(&recent->intervals, median, &count);
	if (!count || median < SHORTEST_PERIOD_NS ||
	    count * 100 < recent->intervals.count * STEADY_PERCENT)
		return;
	if (!is_near(median, period)) {
		/* Calls that are back to back, or mostly late, set their own pace. */
		if (recent->busy_ns * 10 > recent->intervals.sum * 9 || recent->late * 2 > count)
			return;
		adopt_period(trace, id, sum / count);
	}
	state->steady_sum += sum;
	state->steady_count += count;
	set_period(trace, id, state->steady_sum / state->steady_count);
}

static void take_back_gaps(struct cbt_trace *trace, uint32_t id, uint64_t count, uint64_t since)
{
	LEDGER_EACH(ledger, trace)
		ledger_take_back_gaps(ledger, id, count, since);
}

static uint64_t period_by_name(const struct cbt_trace *trace, const struct node_entry *node)
{
	VEC_EACH(callback, &trace->plan->callbacks)
		if (callback->kind == CALLBACK_SCOPE && callback->period_of_name)
			return callback->period_of_name(scope_name(trace, node));
	return 0;
}

void periods_follow(struct cbt_trace *trace, uint32_t id, const struct node *counts)
{
	const struct node_entry *node = &trace->kernel->state->nodes[id];
	const struct callback *callback = callback_of(trace, node);
	struct node_state *state = state_of(trace, id);

	if (!state || node->parent != NONE)
		return;
	state->last_call_at = now_ns();
	if (!callback && !node->period && period_by_name(trace, node))
		set_period(trace, id, period_by_name(trace, node));
	if ((node->period && !state->period_inferred) ||
	    (callback && (callback->never_periodic || callback->kind == CALLBACK_THREAD)))
		return;
	/* BPF went on by the old period until a moment after the change. */
	if (state->period_just_grew)
		take_back_gaps(trace, id, counts->gaps, state->recent.began_at);
	else
		state->recent.gaps += counts->gaps;
	state->period_just_grew = false;
	trace->out_of_memory |= !hist_merge(&state->recent.intervals, &counts->interval);
	state->recent.busy_ns += counts->duration.sum - counts->duration.max;
	state->recent.late += counts->late;
	if (state->recent.intervals.count < ENOUGH_INTERVALS)
		return;
	judge_stretch(trace, id);
	if (state->period_just_grew)
		take_back_gaps(trace, id, state->earlier.gaps + state->recent.gaps,
			       state->earlier.began_at);
	hist_free(&state->recent.intervals);
	state->earlier = state->recent;
	state->recent = (struct stretch){ .began_at = now_ns() };
}

void periods_on_registered(struct cbt_trace *trace, const struct note *note)
{
	struct state *shared = trace->kernel->state;

	for (uint32_t id = 0; id < MAX_NODES && id < LOAD(shared->node_count); id++) {
		const struct node_entry *node = &shared->nodes[id];
		struct node_state *state;

		if (node->callback != SCOPE_CALLBACK_ID || node->parent != NONE ||
		    node->pid != note->pid || node->name != note->values[0] || !note->values[1] ||
		    node->period == note->values[1])
			continue;
		state = state_of(trace, id);
		if (state)
			state->period_inferred = state->shares_exact = false;
		set_period(trace, id, note->values[1]);
	}
}

bool periods_cycle_fell_silent(struct cbt_trace *trace)
{
	uint64_t now = now_ns();

	for (uint32_t id = 0; id < MAX_NODES; id++) {
		const struct node_entry *node = &trace->kernel->state->nodes[id];
		const struct callback *callback =
			trace->nodes[id] ? callback_of(trace, node) : NULL;
		uint64_t silence = callback ? now - trace->nodes[id]->last_call_at : 0;

		/* After a while it is simply a stream that has stopped. */
		if (callback && callback->kind == CALLBACK_CYCLE &&
		    silence > TICK_NS * 2 + node->period * SILENT_PERIODS && silence < 10 * SECOND)
			return true;
	}
	return false;
}

void periods_free(struct cbt_trace *trace)
{
	for (size_t id = 0; id < MAX_NODES; id++) {
		if (trace->nodes[id])
			hist_free(&trace->nodes[id]->recent.intervals);
		free(trace->nodes[id]);
	}
}
