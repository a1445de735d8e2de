#include "model/normalise.h"

#include "model/snapshot.h"

#include <string.h>

/* For `return a ?: b` chains over two pointers named a and b. */
#define RISING(member) COMPARE(a->member, b->member)
#define FALLING(member) COMPARE(b->member, a->member)
#define BY_TEXT(member) text_compare(a->member, b->member)

int text_compare(const char *a, const char *b)
{
	if (a == b)
		return 0;
	return a && b ? strcmp(a, b) : COMPARE(!b, !a);
}

static int compare_frames(const struct stack_frame *a, const struct stack_frame *b)
{
	int place = BY_TEXT(function) ?: BY_TEXT(module) ?: RISING(address) ?: RISING(offset);

	return place ?: BY_TEXT(file) ?: RISING(line) ?: RISING(inlined) ?: RISING(returned);
}

int stack_compare(const struct stack *a, const struct stack *b)
{
	if (a == b)
		return 0;
	if (!a || !b)
		return COMPARE(!b, !a);
	for (size_t i = 0; i < a->count && i < b->count; i++) {
		int order = compare_frames(&a->frames[i], &b->frames[i]);

		if (order)
			return order;
	}
	return RISING(count) ?: RISING(truncated);
}

static int compare_finding_identity(const void *first, const void *second)
{
	const struct finding *a = first, *b = second;
	int what = RISING(kind) ?: BY_TEXT(name) ?: BY_TEXT(detail) ?: BY_TEXT(inside);

	return what ?: RISING(node) ?: RISING(scope) ?: stack_compare(a->stack, b->stack);
}

static int compare_finding_cost(const void *first, const void *second)
{
	const struct finding *a = first, *b = second;

	return FALLING(duration.sum) ?: FALLING(count) ?: compare_finding_identity(a, b);
}

static int compare_sample_identity(const void *first, const void *second)
{
	const struct sample *a = first, *b = second;

	return RISING(node) ?: stack_compare(a->stack, b->stack);
}

static int compare_sample_cost(const void *first, const void *second)
{
	const struct sample *a = first, *b = second;

	return FALLING(count) ?: compare_sample_identity(a, b);
}

static int compare_calls(const void *first, const void *second)
{
	const struct call *a = first, *b = second;

	return FALLING(duration_ns) ?: RISING(start_ns) ?: RISING(tid) ?: RISING(node);
}

static int compare_glitches(const void *first, const void *second)
{
	const struct glitch *a = first, *b = second;

	return FALLING(over_ns) ?: RISING(at_ns) ?: RISING(graph);
}

static int compare_open_calls(const void *first, const void *second)
{
	const struct open_call *a = first, *b = second;

	return FALLING(age_ns) ?: RISING(tid) ?: RISING(node);
}

static int compare_spans(const void *first, const void *second)
{
	const struct span *a = first, *b = second;

	return RISING(start_ns) ?: FALLING(duration_ns) ?: RISING(kind) ?: RISING(node);
}

static int compare_hot_spots(const void *first, const void *second)
{
	const struct hot_spot *a = first, *b = second;

	return FALLING(count) ?: stack_compare(a->stack, b->stack);
}

static int compare_marks(const void *first, const void *second)
{
	const struct mark *a = first, *b = second;

	return RISING(at_ns) ?: RISING(tid) ?: BY_TEXT(text);
}

static int compare_rows(const void *first, const void *second)
{
	const struct row *a = first, *b = second;

	return RISING(other) ?: RISING(value) ?: FALLING(closed) ?: FALLING(count);
}

static int compare_signed_rows(const void *first, const void *second)
{
	const struct row *a = first, *b = second;

	return RISING(other) ?: COMPARE((int64_t)a->value, (int64_t)b->value);
}

static int compare_periods(const void *first, const void *second)
{
	const struct period_group *a = first, *b = second;

	return RISING(period_ns);
}

static int compare_losses(const void *first, const void *second)
{
	const struct loss *a = first, *b = second;

	return BY_TEXT(reason);
}

static void join_findings(struct cbt_snapshot *snapshot)
{
	struct finding *kept = NULL;
	size_t count = 0;

	VEC_SORT(&snapshot->findings, compare_finding_identity);
	VEC_EACH(finding, &snapshot->findings) {
		if (!kept || compare_finding_identity(kept, finding)) {
			kept = &snapshot->findings.items[count++];
			*kept = *finding;
			continue;
		}
		kept->count += finding->count;
		kept->blocked += finding->blocked;
		kept->errors += finding->errors;
		kept->blocked_ns += finding->blocked_ns;
		snapshot->out_of_memory |= !hist_merge(&kept->duration, &finding->duration);
		hist_free(&finding->duration);
	}
	snapshot->findings.count = count;
	VEC_SORT(&snapshot->findings, compare_finding_cost);
}

static void join_samples(struct cbt_snapshot *snapshot)
{
	struct sample *kept = NULL;
	size_t count = 0;

	VEC_SORT(&snapshot->samples, compare_sample_identity);
	VEC_EACH(sample, &snapshot->samples) {
		if (kept && !compare_sample_identity(kept, sample)) {
			kept->count += sample->count;
		} else {
			kept = &snapshot->samples.items[count++];
			*kept = *sample;
		}
	}
	snapshot->samples.count = count;
	VEC_SORT(&snapshot->samples, compare_sample_cost);
}

static void order_within(struct call *call)
{
	VEC_SORT(&call->spans, compare_spans);
	VEC_SORT(&call->hot_spots, compare_hot_spots);
}

void snapshot_normalise(struct cbt_snapshot *snapshot)
{
	join_findings(snapshot);
	join_samples(snapshot);
	VEC_EACH(node, &snapshot->nodes) {
		VEC_SORT(&node->by_key, node->keys_signed ? compare_signed_rows : compare_rows);
		VEC_SORT(&node->by_client, compare_rows);
		VEC_SORT(&node->periods, compare_periods);
	}
	VEC_SORT(&snapshot->late_calls, compare_calls);
	while (snapshot->keep_late && snapshot->late_calls.count > snapshot->keep_late)
		call_free(&snapshot->late_calls.items[--snapshot->late_calls.count]);
	VEC_SORT(&snapshot->glitches, compare_glitches);
	while (snapshot->keep_late && snapshot->glitches.count > snapshot->keep_late)
		glitch_free(&snapshot->glitches.items[--snapshot->glitches.count]);
	VEC_SORT(&snapshot->slowest_calls, compare_calls);
	VEC_EACH(call, &snapshot->late_calls)
		order_within(call);
	VEC_EACH(call, &snapshot->slowest_calls)
		order_within(call);
	VEC_SORT(&snapshot->open_calls, compare_open_calls);
	VEC_SORT(&snapshot->marks, compare_marks);
	VEC_SORT(&snapshot->losses, compare_losses);
}
