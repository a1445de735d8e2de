#include "format/text/summary.h"

#include "format/text/logged.h"
#include "format/text/notes.h"
#include "format/text/pipelines.h"
#include "format/text/plugins.h"
#include "format/text/samples.h"
#include "model/totals.h"

#define NOTABLE_STACK_NS 50000
#define MAX_ROOTS 8
#define MAX_CHILDREN 4
#define MAX_IDLE_NAMES 8
#define SAMPLE_ROWS 6
#define FOLDED_ROWS 25

/* How long the lists may be. */
struct extent {
	size_t roots, sins, plugins, stages;
	bool has_asides; /* the slowest call, findings between calls, and the cost of tracing */
};

/* Keeps in BEST, of which COUNT are in use, the LIMIT nodes with the most time, that first. */
static size_t rank(const struct node **best, size_t count, size_t limit, const struct node *node)
{
	size_t place = count < limit ? count++ : limit;

	for (; place && best[place - 1]->duration.sum < node->duration.sum; place--)
		if (place < limit)
			best[place] = best[place - 1];
	if (place < limit)
		best[place] = node;
	return count;
}

static void write_load(struct page *page, const struct node *root)
{
	const struct cbt_hist *time = &root->duration;
	struct load load = node_load(page->snapshot, root);

	if (root->kind == NODE_SCOPE && load.worst > 1) {
		fprintf(page->out,
			"  Load     %s on average; at worst, one call took %s times %s\n",
			share(load.mean, 1).text, figure(load.worst).text,
			budget_text(root, load.budget_ns).text);
	} else if (load.budget_ns) {
		fprintf(page->out, "  Load     %s on average and %s at worst, of %s%s",
			share(load.mean, 1).text, share(load.worst, 1).text,
			root->periods.count ? "each thread's own period"
					    : budget_text(root, load.budget_ns).text,
			root->period_source == PERIOD_INFERRED ? " (inferred)" : "");
		if (root->period_ns && root->deadline_ns && root->deadline_ns != root->period_ns &&
		    !root->periods.count)
			fprintf(page->out, "; the deadline is %s",
				text_time(root->deadline_ns).text);
		fputc('\n', page->out);
	} else if (page->snapshot->elapsed_ns) {
		fprintf(page->out, "  Load     %s of the time\n", share(load.mean, 1).text);
	}
	fprintf(page->out, "  Calls    median %s, 99th percentile %s, worst %s\n",
		text_time(hist_percentile(time, 50)).text,
		text_time(hist_percentile(time, 99)).text, text_time(time->max).text);
}

static void write_children(struct page *page, const struct node *root)
{
	const struct node *best[MAX_CHILDREN];
	size_t count = 0;

	CHILD_EACH(child, page->snapshot, root->id)
		if (child->duration.count && child->withdrawn == root->withdrawn)
			count = rank(best, count, MAX_CHILDREN, child);
	for (size_t i = 0; i < count; i++)
		fprintf(page->out, "%s%s in %s%s", i ? ", " : "  Time     ",
			share(best[i]->duration.sum, node_time_ns(page->snapshot, root)).text,
			node_text(page->snapshot, best[i]).text, i + 1 == count ? "\n" : "");
}

/* A late call has its say in the verdict. */
static void write_slowest(struct page *page, const struct node *root)
{
	if (root->late)
		return;
	VEC_EACH(call, &page->snapshot->slowest_calls) {
		if (call->node == root->id) {
			fprintf(page->out, "  Slowest  At %s. %s\n", moment(call->start_ns).text,
				call_explanation(page->snapshot, call).text);
			return;
		}
	}
}

static void write_sin(struct page *page, const struct node *root, const struct total *total,
		      const char *label)
{
	const struct finding *finding = total->commonest;
	uint64_t calls = node_count(root);
	struct long_text line = long_text("%s%s ", finding_text(finding).text,
					  finding->kind == FINDING_FAULT ? " page fault" : "");

	if (total->count * 2 >= calls && calls > 1)
		long_text_add(&line, "%s per call", figure(ratio(total->count, calls)).text);
	else
		long_text_add(&line, "%s",
			      total->count == 1 ? "once" : counted(total->count, "time").text);
	if (total->blocked)
		long_text_add(&line, " (%" PRIu64 " blocked)", total->blocked);
	long_text_add(
		&line, "%s",
		caller_text(total->stacks > 1 ? ", most often from " : ", from ", finding->stack)
			.text);
	page_line(page,
		  finding->scope == SCOPE_CALLBACK && root->deadline_ns ? TONE_WARNING : TONE_PLAIN,
		  "  %-8s %s", label, line.text);
}

/* Returns how many there are. The costliest of each kind is always shown. */
static size_t write_sins(struct page *page, const struct node *root, const struct totals *totals,
			 enum finding_scope scope, const char *label, size_t limit)
{
	size_t count = 0, shown = 0;
	unsigned kinds_shown = 0;

	VEC_EACH(total, totals) {
		unsigned kind = 1U << total->commonest->kind;

		if (total->root != root->id || total->commonest->scope != scope)
			continue;
		if (count++ >= limit && kinds_shown & kind)
			continue;
		write_sin(page, root, total, shown++ ? "" : label);
		kinds_shown |= kind;
	}
	if (count > shown)
		fprintf(page->out, "           and %zu more, which -f syscalls shows\n",
			count - shown);
	return count;
}

static void write_overhead(struct page *page, const struct node *root)
{
	uint64_t cost = node_overhead_ns(page->snapshot, root);

	if (!cost)
		return;
	fprintf(page->out, "  Tracing  about %s of overhead a call", text_time(cost).text);
	if (root->period_ns)
		fprintf(page->out, ", %s of the period",
			share(node_overhead_share(page->snapshot, root), 1).text);
	if (page->snapshot->longest_stack_ns > NOTABLE_STACK_NS)
		fprintf(page->out, "; the slowest stack of the trace took %s",
			text_time(page->snapshot->longest_stack_ns).text);
	fputc('\n', page->out);
}

static void write_root(struct page *page, const struct node *root, const struct totals *totals,
		       const struct extent *extent)
{
	const struct cbt_snapshot *snapshot = page->snapshot;
	const char *noun = root->kind == NODE_CYCLE    ? "cycle"
			   : root->kind == NODE_THREAD ? "burst"
						       : "call";

	page_break(page);
	fprintf(page->out, "%s: %s", node_text(snapshot, root).text,
		counted(node_count(root), noun).text);
	if (snapshot->elapsed_ns && node_count(root) > 1)
		fprintf(page->out, ", %s a second",
			figure(call_rate(snapshot, node_count(root))).text);
	fputc('\n', page->out);
	if (root->duration.count) {
		write_load(page, root);
		write_children(page, root);
		if (extent->has_asides)
			write_slowest(page, root);
	}
	if (!write_sins(page, root, totals, SCOPE_CALLBACK, root->deadline_ns ? "Unsafe" : "Does",
			extent->sins) &&
	    root->kind != NODE_SYSCALL && snapshot->audit &&
	    !(snapshot_spoiled(snapshot) & EVIDENCE_FINDINGS))
		fprintf(page->out, "  %-8s no %s of its own\n",
			(snapshot->audit & AUDIT_ALL) == AUDIT_ALL ? "Clean" : "Audited",
			audits_text(snapshot->audit, " or ").text);
	if (!extent->has_asides)
		return;
	write_sins(page, root, totals, SCOPE_BETWEEN, "Between", 2);
	write_overhead(page, root);
}

/* One -c found its name in several modules, and it ran in another. */
static bool ran_elsewhere(const struct cbt_snapshot *snapshot, const struct node *root)
{
	VEC_EACH(other, &snapshot->nodes)
		if (root->spare && other->name == root->name && node_count(other))
			return true;
	return false;
}

static void write_idle(struct page *page)
{
	struct long_text names = long_text("%s", "");
	size_t count = 0;

	CHILD_EACH(root, page->snapshot, NO_NODE)
		if (!node_count(root) && root->kind != NODE_STAGE &&
		    !ran_elsewhere(page->snapshot, root) && count++ < MAX_IDLE_NAMES)
			long_text_add(&names, "%s%.200s", count > 1 ? ", " : "",
				      node_text(page->snapshot, root).text);
	if (!count)
		return;
	if (count > MAX_IDLE_NAMES)
		long_text_add(&names, " and %zu more", count - MAX_IDLE_NAMES);
	page_break(page);
	page_line(page, TONE_WARNING, "%s never ran.", names.text);
}

static void write_roots(struct page *page, const struct extent *extent)
{
	const struct node *best[MAX_ROOTS];
	struct totals totals = { 0 };
	size_t count = 0, active = 0;

	page->out_of_memory |= !totals_build(&totals, page->snapshot, true);
	CHILD_EACH(root, page->snapshot, NO_NODE) {
		/* Plug-ins and stages have tables of their own. */
		if (node_count(root) && !root->plugin.format && root->kind != NODE_STAGE) {
			count = rank(best, count, extent->roots, root);
			active++;
		}
	}
	for (size_t i = 0; i < count; i++)
		write_root(page, best[i], &totals, extent);
	if (count && active > count) {
		page_break(page);
		page_line(page, TONE_PLAIN, "And %s with less time, which -f stats shows.",
			  counted(active - count, "callback").text);
	}
	write_plugins(page, extent->plugins);
	write_pipelines(page, extent->stages);
	write_idle(page);
	VEC_FREE(&totals);
}

void write_target(struct page *page)
{
	const struct cbt_snapshot *snapshot = page->snapshot;
	unsigned unaudited = AUDIT_ALL & ~snapshot->audit;

	page->started = true;
	if (snapshot->whole_machine) {
		fprintf(page->out, "The machine's audio, watched for %s.\n",
			text_time(snapshot->elapsed_ns).text);
		return;
	}
	fprintf(page->out, "%s", snapshot->comm ?: "The target");
	if (snapshot->pid)
		fprintf(page->out, " (pid %d)", snapshot->pid);
	fprintf(page->out, ", traced for %s%s.", text_time(snapshot->elapsed_ns).text,
		snapshot->target_exited ? " until it exited" : "");
	if (snapshot->passive)
		fputs(" No probe was placed, so no callback inside a cycle was seen.", page->out);
	if (unaudited)
		fprintf(page->out, " Not audited: %s%s.", audits_text(unaudited, " and ").text,
			snapshot->passive ? "" : " (--audit all)");
	fputc('\n', page->out);
}

void write_overview(struct page *page, int detail)
{
	static const struct extent extents[] = {
		{ .roots = 0, .plugins = 3, .stages = 3 },
		{ .roots = 1, .sins = 1, .plugins = 3, .stages = 3 },
		{ .roots = 2, .sins = 2, .plugins = 6, .stages = 6 },
		{ .roots = 3, .sins = 3, .plugins = 10, .stages = 10 },
	};

	if (page->snapshot->origin == ORIGIN_OBS_LOG) {
		write_logged(page, 2 * (size_t)detail);
		return;
	}
	if (page->snapshot->origin == ORIGIN_TRACE)
		write_target(page);
	if (detail)
		write_roots(page, &extents[detail - 1]);
	if (detail && page->snapshot->origin == ORIGIN_FOLDED)
		write_samples(page, extents[detail - 1].stages);
}

void write_summary(struct page *page)
{
	static const struct extent whole = { MAX_ROOTS, .sins = 8, .plugins = SIZE_MAX,
					     .stages = 16, .has_asides = true };
	const struct cbt_snapshot *snapshot = page->snapshot;

	page_heading(page, "Summary");
	if (snapshot->origin == ORIGIN_OBS_LOG) {
		write_logged(page, SIZE_MAX);
		return;
	}
	if (snapshot->origin == ORIGIN_TRACE)
		write_target(page);
	write_roots(page, &whole);
	write_samples(page, snapshot->origin == ORIGIN_FOLDED ? FOLDED_ROWS : SAMPLE_ROWS);
	if (snapshot->origin == ORIGIN_TRACE)
		page_break(page);
	page->out_of_memory |= !answer_write(snapshot, page_answer_line, page);
	write_notes(page);
}
