#include "format/text/diff.h"

#include "model/diff.h"
#include "model/graph_words.h"

#include <math.h>
#include <sys/param.h>

/* Smaller changes are shown, but not coloured; of findings, they are only counted. */
#define NOTABLE 0.1
#define COLUMN 12
#define MOST_PIPELINES 64

enum change {
	CHANGE_NEW,
	CHANGE_GONE,
	CHANGE_MORE,
	CHANGE_LESS,
	CHANGE_NONE,
};

static const char *const run_names[2] = { "old", "new" };

static void write_row(struct page *page, const char *label, const char *before, const char *after,
		      double was, double is)
{
	double change = ratio(is - was, was);
	bool notable = was > 0 ? fabs(change) > NOTABLE : is > 0;
	struct long_text line = long_text("  %-24s%*s%s%*s%s", label, COLUMN - text_width(before),
					  "", before, COLUMN - text_width(after), "", after);

	if (was > 0 && is != was)
		long_text_add(&line, "  %+.1f%%", 100 * change);
	page_line(page, !notable ? TONE_PLAIN : is > was ? TONE_BAD : TONE_GOOD, "%s", line.text);
}

static void write_percentile(struct page *page, const char *label, const struct cbt_hist *before,
			     const struct cbt_hist *after, double percent)
{
	uint64_t was = hist_percentile(before, percent), is = hist_percentile(after, percent);

	if (before->count && after->count)
		write_row(page, label, text_time(was).text, text_time(is).text, was, is);
}

static void write_share(struct page *page, const char *label, const struct node_pair *pair,
			const uint64_t counts[2])
{
	struct short_text texts[2] = { { "-" }, { "-" } };
	double shares[2] = { 0, 0 };
	int known = 0;

	for (int run = 0; run < 2; run++) {
		if (!pair->first[run]->deadline_ns && !counts[run])
			continue;
		shares[run] = ratio(counts[run], pair->sum[run].duration.count);
		texts[run] = share(shares[run], 1);
		known++;
	}
	if (known)
		write_row(page, label, texts[0].text, texts[1].text, known == 2 ? shares[0] : 0,
			  known == 2 ? shares[1] : 0);
}

static void write_title(struct page *page, const char *title, const char *label, uint64_t was,
			uint64_t is)
{
	page_pad(page, title, 26);
	fprintf(page->out, "%*s%*s\n  %-24s%*" PRIu64 "%*" PRIu64 "\n", COLUMN, run_names[0],
		COLUMN, run_names[1], label, COLUMN, was, COLUMN, is);
}

static void write_node(struct page *page, const struct cbt_snapshot *const runs[2],
		       const struct node_pair *pair)
{
	const struct node *was = &pair->sum[0], *is = &pair->sum[1];
	int run = node_count(is) || !pair->first[0];
	struct long_text path = node_path(runs[run], pair->first[run]);

	if (!node_count(was) && !node_count(is))
		return;
	page_break(page);
	if (!pair->first[0] || !pair->first[1] || !node_count(was) || !node_count(is)) {
		page_line(page, TONE_WARNING, "%s: only in the %s run, %s", path.text,
			  run_names[run], counted(node_count(&pair->sum[run]), "call").text);
		return;
	}
	write_title(page, path.text, "calls", node_count(was), node_count(is));
	write_percentile(page, "median", &was->duration, &is->duration, 50);
	write_percentile(page, "99th percentile", &was->duration, &is->duration, 99);
	write_percentile(page, "max", &was->duration, &is->duration, 100);
	write_percentile(page, "on-CPU median", &was->oncpu, &is->oncpu, 50);
	write_percentile(page, "on-CPU 99th percentile", &was->oncpu, &is->oncpu, 99);
	if (pair->first[0]->deadline_ns && pair->first[1]->deadline_ns &&
	    fabs(ratio(pair->first[0]->deadline_ns, pair->first[1]->deadline_ns) - 1) > 0.01)
		write_row(page, "deadline", text_time(pair->first[0]->deadline_ns).text,
			  text_time(pair->first[1]->deadline_ns).text, 0, 0);
	write_share(page, "late", pair, (uint64_t[]){ was->late, is->late });
	if (was->gaps || is->gaps)
		write_share(page, "gaps", pair, (uint64_t[]){ was->gaps, is->gaps });
}

/* As a share of the cycles, since the runs need not be equally long. */
static void write_xruns(struct page *page, const char *label, const struct graph_pair *pair,
			uint64_t before, uint64_t after)
{
	double was = ratio(before, pair->sum[0].cycles), is = ratio(after, pair->sum[1].cycles);

	write_row(page, label, long_text("%" PRIu64, before).text,
		  long_text("%" PRIu64, after).text, 0, 0);
	if (before || after)
		write_row(page, long_text("%s per cycle", label).text, share(was, 1).text,
			  share(is, 1).text, was, is);
}

static void write_member(struct page *page, const struct graph_pair *graphs,
			 const struct member_pair *pair)
{
	const struct graph_member *was = &pair->sum[0], *is = &pair->sum[1];
	int run = !!pair->first[1];

	if (!pair->first[!run]) {
		page_line(page, TONE_WARNING, "  %s: only in the %s run, %s",
			  pair->first[run]->name, run_names[run],
			  counted(pair->sum[run].blamed, "xrun").text);
		return;
	}
	page_line(page, TONE_PLAIN, "  %s", pair->first[run]->name);
	write_percentile(page, "  median", &was->busy, &is->busy, 50);
	write_percentile(page, "  99th percentile", &was->busy, &is->busy, 99);
	write_percentile(page, "  wait, 99th percentile", &was->wait, &is->wait, 99);
	if (was->blamed || is->blamed)
		write_xruns(page, "  xruns", graphs, was->blamed, is->blamed);
}

static void write_graph(struct page *page, const struct graph_pair *pair)
{
	const struct graph *was = &pair->sum[0], *is = &pair->sum[1];
	int run = !!pair->first[1];
	struct long_text label = graph_label(pair->first[run]);
	uint64_t periods[2];

	page_break(page);
	if (!pair->first[!run]) {
		page_line(page, TONE_WARNING, "%s: only in the %s run, %s in %s", label.text,
			  run_names[run], counted(pair->sum[run].xruns, "xrun").text,
			  counted(pair->sum[run].cycles, "cycle").text);
		return;
	}
	write_title(page, label.text, "cycles", was->cycles, is->cycles);
	for (run = 0; run < 2; run++)
		periods[run] = graph_period(pair->first[run]);
	if (periods[0] && periods[1] && periods[0] != periods[1])
		write_row(page, "period", text_time(periods[0]).text, text_time(periods[1]).text, 0,
			  0);
	write_xruns(page, "xruns", pair, was->xruns, is->xruns);
	write_percentile(page, "median", &was->duration, &is->duration, 50);
	write_percentile(page, "99th percentile", &was->duration, &is->duration, 99);
	write_percentile(page, "max", &was->duration, &is->duration, 100);
	TABLE_EACH(struct member_pair, members, &pair->members)
		write_member(page, pair, members);
}

static void write_graphs(struct page *page, const struct diff *diff)
{
	page_heading(page, "Graphs");
	page->started = false;
	TABLE_EACH(struct graph_pair, pair, &diff->graphs)
		write_graph(page, pair);
	if (!page->started)
		page_line(page, TONE_WARNING, "No audio ran, in either run.");
}

static const struct pipeline *find_pipeline(const struct cbt_snapshot *run,
					    const struct pipeline *like)
{
	VEC_EACH(pipeline, &run->pipelines)
		if (pipeline->kind == like->kind && !text_compare(pipeline->name, like->name))
			return pipeline;
	return NULL;
}

static void write_counts(struct page *page, const char *label, uint64_t was, uint64_t is)
{
	if (was || is)
		write_row(page, label, long_text("%" PRIu64, was).text,
			  long_text("%" PRIu64, is).text, was, is);
}

static void write_pipeline(struct page *page, const struct pipeline *was, const struct pipeline *is)
{
	page_break(page);
	write_title(page, long_text("%s %.200s", pipeline_titles[is->kind], is->name ?: "").text,
		    long_text("%ss", pipeline_noun(is)).text, was->frames, is->frames);
	write_row(page, "in a second", figure(pipeline_rate(was)).text,
		  figure(pipeline_rate(is)).text, 0, 0);
	if (was->live && is->live)
		write_row(page, "due in a second", figure(pipeline_expected_rate(was)).text,
			  figure(pipeline_expected_rate(is)).text, 0, 0);
	write_counts(page, "late", pipeline_late(was), pipeline_late(is));
	write_counts(page, "lost", pipeline_lost(was), pipeline_lost(is));
}

/* Of namesakes, as in a merged capture, only the first of each run are compared. */
static void write_pipelines(struct page *page, const struct cbt_snapshot *const runs[2])
{
	page_heading(page, "Pipelines");
	page->started = false;
	for (int run = 0; run < 2; run++) {
		for (size_t i = 0; i < MIN(runs[run]->pipelines.count, MOST_PIPELINES); i++) {
			const struct pipeline *own = &runs[run]->pipelines.items[i];
			const struct pipeline *other = find_pipeline(runs[!run], own);

			if (!other)
				page_line(page, TONE_WARNING, "%s %.200s: only in the %s run",
					  pipeline_titles[own->kind], own->name ?: "",
					  run_names[run]);
			else if (run && find_pipeline(runs[run], own) == own)
				write_pipeline(page, other, own);
		}
	}
}

static void write_nodes(struct page *page, const struct cbt_snapshot *const runs[2],
			const struct diff *diff)
{
	page_heading(page, "Callbacks");
	page->started = false;
	TABLE_EACH(struct node_pair, pair, &diff->nodes)
		write_node(page, runs, pair);
	if (!page->started)
		page_line(page, TONE_WARNING, "None ran, in either run.");
}

static enum change change_of(const struct finding_pair *pair)
{
	double change = ratio(pair->per_call[1] - pair->per_call[0], pair->per_call[0]);

	if (!pair->first[0] || !pair->first[1])
		return pair->first[1] ? CHANGE_NEW : CHANGE_GONE;
	/* What happens once in a run, such as a first call's allocation, has no rate. */
	if (pair->count[0] == pair->count[1] && pair->per_call[0] < 0.1 && pair->per_call[1] < 0.1)
		return CHANGE_NONE;
	return change > NOTABLE ? CHANGE_MORE : change < -NOTABLE ? CHANGE_LESS : CHANGE_NONE;
}

static void write_change(struct page *page, const struct cbt_snapshot *const runs[2],
			 const struct finding_pair *pair, enum change change)
{
	static const char *const words[] = { "New", "Gone", "More", "Less" };
	static const char *const scopes[SCOPE_COUNT] = { "in", "between calls of",
							 "by the framework in" };
	int run = change != CHANGE_GONE;
	const struct finding *finding = pair->first[run];
	struct long_text rates = long_text("%s", figure(pair->per_call[change == CHANGE_NEW]).text);

	if (change > CHANGE_GONE)
		long_text_add(&rates, " -> %s", figure(pair->per_call[1]).text);
	page_line(page, change == CHANGE_NEW || change == CHANGE_MORE ? TONE_BAD : TONE_GOOD,
		  "%s: %s %s %s %s%s: %s per call", words[change],
		  finding_kind_names[finding->kind], finding_text(finding).text,
		  scopes[finding->scope],
		  node_path(runs[run], snapshot_node(runs[run], finding->node)).text,
		  caller_text(", from ", finding->stack).text, rates.text);
	if (change == CHANGE_NEW)
		page_stack(page, finding->stack, 4, true);
}

static void write_changes(struct page *page, const struct cbt_snapshot *const runs[2],
			  const struct diff *diff)
{
	size_t counts[CHANGE_NONE + 1] = { 0 };

	page_heading(page, "Findings");
	for (enum change change = 0; change <= CHANGE_NONE; change++) {
		TABLE_EACH(struct finding_pair, pair, &diff->findings) {
			if (change_of(pair) != change)
				continue;
			counts[change]++;
			if (change != CHANGE_NONE)
				write_change(page, runs, pair, change);
		}
	}
	fprintf(page->out, "%zu new, %zu gone, %zu changed, %zu the same.\n", counts[CHANGE_NEW],
		counts[CHANGE_GONE], counts[CHANGE_MORE] + counts[CHANGE_LESS],
		counts[CHANGE_NONE]);
}

static void write_limits(struct page *page, const struct cbt_snapshot *const runs[2])
{
	for (int run = 0; run < 2; run++) {
		for (int kind = 0; kind < FINDING_KINDS; kind++)
			if (runs[run]->audit & ~runs[!run]->audit & 1U << kind)
				page_line(page, TONE_WARNING,
					  "Not compared: %s, which only the %s run audited.",
					  finding_nouns[kind], run_names[run]);
		VEC_EACH(loss, &runs[run]->losses)
			page_line(page, TONE_WARNING, "The %s run lost data (%s): %" PRIu64 ".",
				  run_names[run], loss->reason, loss->count);
	}
}

int text_write_diff(const struct cbt_snapshot *before, const struct cbt_snapshot *after,
		    const struct cbt_render_options *options, FILE *out, struct cbt_error *error)
{
	static const struct cbt_render_options plain;
	const struct cbt_snapshot *const runs[2] = { before, after };
	struct page page = { after, options ?: &plain, .out = out };
	struct diff diff = { 0 };

	if (before->origin == ORIGIN_FOLDED || after->origin == ORIGIN_FOLDED)
		return fail(error, "folded stacks hold no calls to compare: give two captures");
	if (before->origin == ORIGIN_OBS_LOG || after->origin == ORIGIN_OBS_LOG)
		return format_fail_log("a comparison", error);
	if (!diff_build(&diff, runs)) {
		diff_free(&diff);
		return fail_memory(error);
	}
	if (diff.graphs.count || before->whole_machine || after->whole_machine)
		write_graphs(&page, &diff);
	if (before->pipelines.count || after->pipelines.count)
		write_pipelines(&page, runs);
	if (diff.nodes.count || !page.started)
		write_nodes(&page, runs, &diff);
	if (before->audit & after->audit)
		write_changes(&page, runs, &diff);
	write_limits(&page, runs);
	diff_free(&diff);
	return fflush(out) || ferror(out) ? fail(error, "cannot write the report: %m") : 0;
}
