#include "format/text/view.h"

#include "format/text/advice.h"
#include "format/text/findings.h"
#include "format/text/pipelines.h"
#include "format/text/quantize.h"

#define MAX_STACKS 50
#define MAX_MISSES 20

static bool is_within(const struct cbt_snapshot *snapshot, int id, const struct node *top)
{
	while (id > top->id)
		id = snapshot_node(snapshot, id)->parent;
	return id == top->id;
}

static void write_stacks(struct page *page, const struct node *node)
{
	size_t count = 0;

	VEC_EACH(finding, &page->snapshot->findings)
		if (is_within(page->snapshot, finding->node, node) && count++ < MAX_STACKS)
			write_finding(page, finding);
	if (count > MAX_STACKS)
		fprintf(page->out, "\nAnd %s.\n",
			counted(count - MAX_STACKS, "cheaper stack").text);
	else if (!count)
		fputs(page->snapshot->audit ? "The audit has found nothing.\n"
					    : "Nothing is audited: see --audit.\n",
		      page->out);
}

static int compare_latest_first(const void *first, const void *second)
{
	const struct call *const *a = first, *const *b = second;

	return COMPARE((*b)->start_ns, (*a)->start_ns);
}

static void write_explained(struct page *page, const struct call *call)
{
	page_break(page);
	fprintf(page->out, "%s\n%s\n", call_headline(page->snapshot, call).text,
		call_explanation(page->snapshot, call).text);
}

static void write_slowest(struct page *page, const struct node *root)
{
	page_line(page, TONE_PLAIN, "%s",
		  root->late || root->gaps ? "None of its late calls is among those kept."
		  : root->deadline_ns	   ? "No call has been late."
					   : "It has no deadline: give --period or --deadline.");
	VEC_EACH(call, &page->snapshot->slowest_calls)
		if (is_within(page->snapshot, call->node, root))
			write_explained(page, call);
}

/* The pane wraps only what is not indented. */
static void write_sentence(void *context, enum tone tone, int depth, const char *text)
{
	(void)depth;
	page_line(context, tone, "%s", text);
}

/* Deadlines mostly belong to roots, so a child shows the misses of its whole tree. */
static void write_misses(struct page *page, const struct node *root)
{
	const struct cbt_snapshot *snapshot = page->snapshot;
	VEC(const struct call *) calls = { 0 };
	struct verdict verdict = { 0 };

	VEC_EACH(call, &snapshot->open_calls)
		if (is_within(snapshot, call->node, root) && open_call_is_stuck(snapshot, call))
			page_line(page, TONE_PLAIN, "%s", open_call_sentence(snapshot, call).text);
	VEC_EACH(call, &snapshot->late_calls) {
		const struct call **added;

		if (!is_within(snapshot, call->node, root))
			continue;
		added = VEC_ADD(&calls);
		if (added)
			*added = call;
		page->out_of_memory |= !added;
	}
	VEC_SORT(&calls, compare_latest_first);
	page->out_of_memory |= !verdict_build(&verdict, snapshot);
	if (!page->out_of_memory)
		say_pipelines(snapshot, &verdict, write_sentence, page);
	for (size_t i = 0; !page->out_of_memory && i < calls.count && i < MAX_MISSES; i++) {
		const struct call_verdict *said =
			&verdict.calls[calls.items[i] - snapshot->late_calls.items];

		write_explained(page, calls.items[i]);
		if (said->advice)
			fprintf(page->out, "%s\n", advice_line(said->kind, said->advice).text);
	}
	if (!calls.count && root->kind != NODE_STAGE)
		write_slowest(page, root);
	verdict_free(&verdict);
	VEC_FREE(&calls);
}

int text_write_view(const struct cbt_snapshot *snapshot, const struct node *node,
		    enum cbt_node_view view, FILE *out, struct cbt_error *error)
{
	static const struct cbt_render_options plain;
	struct page page = { snapshot, &plain, .out = out };

	if (view == CBT_VIEW_STACKS)
		write_stacks(&page, node);
	else if (view == CBT_VIEW_MISSES)
		write_misses(&page, snapshot_root_of(snapshot, node->id));
	else if (view != CBT_VIEW_HISTOGRAM)
		return fail_usage(error, "this version of libcbtrace has no view %d", (int)view);
	else if (node->duration.count)
		write_histogram(&page, "callback duration ns", &node->duration, false);
	else
		fputs("No call has been timed.\n", out);
	if (page.out_of_memory)
		return fail_memory(error);
	return fflush(out) || ferror(out) ? fail(error, "cannot write the report: %m") : 0;
}
