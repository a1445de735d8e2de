#include "format/prometheus.h"

#include "format/prometheus_series.h"
#include "model/xrun_tally.h"

#include <inttypes.h>

struct family {
	const char *name, *type, *help;
	/* One of the four. */
	void (*of_run)(struct metrics *writer);
	void (*of_node)(struct metrics *writer, const struct node *node);
	void (*of_graph)(struct metrics *writer, const struct graph *graph);
	void (*of_pipeline)(struct metrics *writer, const struct pipeline *pipeline);
};

static void up(struct metrics *writer)
{
	const struct cbt_snapshot *snapshot = writer->snapshot;

	metric_add(writer, NULL, NULL,
		   !snapshot->target_exited &&
			   (snapshot->pid || snapshot->nodes.count || snapshot->whole_machine));
}

static void start_time(struct metrics *writer)
{
	if (writer->snapshot->started_at > 0)
		metric_add(writer, NULL, NULL, (uint64_t)writer->snapshot->started_at);
}

static void lost(struct metrics *writer)
{
	metric_add(writer, NULL, NULL, snapshot_lost(writer->snapshot));
}

static void marks(struct metrics *writer)
{
	metric_add(writer, NULL, NULL, writer->snapshot->mark_count);
}

static void status(struct metrics *writer)
{
	for (enum status each = 0; each < STATUS_COUNT; each++)
		metric_add(writer, NULL,
			   (struct label[]){ { "status", status_names[each] }, { 0 } },
			   each == writer->verdict.status);
}

static void add_problem(struct metrics *writer, const struct problem *problem, uint64_t value)
{
	const struct node *callback = problem->blame.callback;
	struct long_text name = callback ? metric_node_name(writer, callback)
					 : long_text("%s", problem->blame.name ?: "");
	struct label labels[] = { { "kind", problem->kind }, { "blame", name.text }, { 0 } };

	metric_add(writer, NULL, labels, value);
}

static void problems(struct metrics *writer)
{
	VEC_EACH(problem, &writer->verdict.problems)
		add_problem(writer, problem, problem->count);
}

static void risks(struct metrics *writer)
{
	VEC_EACH(risk, &writer->verdict.risks)
		add_problem(writer, risk, 1);
}

static void findings(struct metrics *writer)
{
	const struct cbt_snapshot *snapshot = writer->snapshot;

	VEC_EACH(finding, &snapshot->findings) {
		struct label labels[] = { { "kind", finding_kind_names[finding->kind] },
					  { "name", finding->name },
					  { "scope", scope_names[finding->scope] },
					  { 0 } };

		metric_add(writer,
			   finding->node == NO_NODE ? NULL : &snapshot->nodes.items[finding->node],
			   labels, finding->count);
	}
}

/* Not node_count: a call in flight that is then lost would make the counter fall. */
static void calls(struct metrics *writer, const struct node *node)
{
	metric_add(writer, node, NULL, node->duration.count + node->abandoned + node->untimed);
}

static void in_flight(struct metrics *writer, const struct node *node)
{
	metric_add(writer, node, NULL, node->in_flight);
}

static void calls_by_key(struct metrics *writer, const struct node *node)
{
	VEC_EACH(row, &node->by_key) {
		char number[24];
		struct label labels[] = { { "key", row->other	? "other"
						   : row->label ? row->label
								: number },
					  { 0 } };

		if (node->keys_signed)
			snprintf(number, sizeof(number), "%" PRId64, (int64_t)row->value);
		else
			snprintf(number, sizeof(number), "%" PRIu64, row->value);
		metric_add(writer, node, labels, row->count);
	}
}

static void bytes(struct metrics *writer, const struct node *node)
{
	if (node->has_bytes)
		metric_add(writer, node, NULL, node->bytes);
}

static bool can_be_late(const struct metrics *writer, const struct node *node)
{
	return writer->snapshot->origin == ORIGIN_TRACE &&
	       (node->parent == NO_NODE || node->deadline_ns || node->late);
}

/* Every cause is there from the start: increase() cannot see a series that begins at 1. */
static void late(struct metrics *writer, const struct node *node)
{
	for (int cause = 0; can_be_late(writer, node) && cause < CAUSE_GAP; cause++)
		metric_add(writer, node, (struct label[]){ { "cause", cause_names[cause] }, { 0 } },
			   node->late_by_cause[cause]);
}

static void gaps(struct metrics *writer, const struct node *node)
{
	if (can_be_late(writer, node))
		metric_add(writer, node, NULL, node->gaps);
}

static void period(struct metrics *writer, const struct node *node)
{
	metric_set(writer, node, node->period_ns);
}

static void deadline(struct metrics *writer, const struct node *node)
{
	metric_set(writer, node, node->deadline_ns);
}

static void duration(struct metrics *writer, const struct node *node)
{
	metric_observe(writer, node, &node->duration);
}

static void oncpu(struct metrics *writer, const struct node *node)
{
	metric_observe(writer, node, &node->oncpu);
}

static void interval(struct metrics *writer, const struct node *node)
{
	metric_observe(writer, node, &node->interval);
}

static void wakeup(struct metrics *writer, const struct node *node)
{
	metric_observe(writer, node, &node->wakeup);
}

static void graph_cycles(struct metrics *writer, const struct graph *graph)
{
	metric_add(writer, NULL, NULL, graph->cycles);
}

static void graph_xruns(struct metrics *writer, const struct graph *graph)
{
	metric_add(writer, NULL, NULL, graph->xruns);
}

static void graph_unheard(struct metrics *writer, const struct graph *graph)
{
	metric_add(writer, NULL, NULL, graph->unheard);
}

static void xruns(struct metrics *writer, const struct graph *graph)
{
	VEC_EACH(tally, &graph->tallies) {
		struct label labels[] = { { "culprit", tally->culprit },
					  { "kind", glitch_kind_names[tally->kind] },
					  { "cause", xrun_cause_names[tally->cause] },
					  { 0 } };

		metric_add(writer, NULL, labels, tally->count);
	}
}

static void cycle_period(struct metrics *writer, const struct graph *graph)
{
	metric_set(writer, NULL, graph_period(graph));
}

static void cycle_duration(struct metrics *writer, const struct graph *graph)
{
	metric_observe(writer, NULL, &graph->duration);
}

static void stream_frames(struct metrics *writer, const struct pipeline *pipeline)
{
	metric_add(writer, NULL, NULL, pipeline->frames);
}

static void stream_progress(struct metrics *writer, const struct pipeline *pipeline)
{
	metric_add(writer, NULL, NULL, pipeline->media_ns);
}

/* Only a live stream has a rate to keep. */
static void frame_period(struct metrics *writer, const struct pipeline *pipeline)
{
	metric_set(writer, NULL, pipeline->live ? pipeline->frame_ns : 0);
}

static void stream_losses(struct metrics *writer, const struct pipeline *pipeline)
{
	static const struct {
		const char *name;
		uint64_t (*count)(const struct pipeline *pipeline);
	} fates[] = { { "late", pipeline_late },
		      { "dropped", pipeline_dropped },
		      { "lagged", pipeline_lagged },
		      { "skipped", pipeline_skipped } };

	for (size_t i = 0; i < ARRAY_LENGTH(fates); i++)
		metric_add(writer, NULL, (struct label[]){ { "fate", fates[i].name }, { 0 } },
			   fates[i].count(pipeline));
}

static void stage_time(struct metrics *writer, const struct pipeline *pipeline)
{
	VEC_EACH(stage, &pipeline->stages)
		metric_add(writer, NULL, (struct label[]){ { "stage", stage->name }, { 0 } },
			   stage->own_ns);
}

/* Values are nanoseconds until they are printed, where the name says seconds. */
static const struct family families[] = {
	{ "up", "gauge", "Whether the target is running and traced.", .of_run = up },
	{ "start_time_seconds", "gauge", "When counting began, since the Unix epoch.",
	  .of_run = start_time },
	{ "lost_total", "counter", "Events that the tracer dropped.", .of_run = lost },
	{ "marks_total", "counter", "Marks, such as calls of an xrun handler.", .of_run = marks },
	{ "verdict", "gauge", "1 for the run's status, 0 for the others.", .of_run = status },
	{ "problem_glitches", "gauge", "Glitches that a problem explains.", .of_run = problems },
	{ "risks", "gauge", "What may cause a glitch, but has not yet.", .of_run = risks },
	{ "calls_total", "counter", "Calls that have ended.", .of_node = calls },
	{ "calls_in_flight", "gauge", "Calls that have not ended.", .of_node = in_flight },
	{ "calls_by_key_total", "counter", "Calls by the value of --key.",
	  .of_node = calls_by_key },
	{ "bytes_total", "counter", "The sum of --bytes.", .of_node = bytes },
	{ "late_calls_total", "counter", "Calls that ended past their deadline.", .of_node = late },
	{ "gaps_total", "counter", "Intervals over 1.5 periods with no late call.",
	  .of_node = gaps },
	{ "findings_total", "counter",
	  "Syscalls, page faults, allocations, locks and other audited calls.",
	  .of_run = findings },
	{ "period_seconds", "gauge", "The expected time between calls.", .of_node = period },
	{ "deadline_seconds", "gauge", "The budget of a call.", .of_node = deadline },
	{ "call_duration_seconds", "histogram", "Wall time of a call.", .of_node = duration },
	{ "call_oncpu_seconds", "histogram", "CPU time of a call.", .of_node = oncpu },
	{ "call_interval_seconds", "histogram", "Time from start to start.", .of_node = interval },
	{ "call_wakeup_seconds", "histogram", "Time from wake-up to running.", .of_node = wakeup },
	{ "graph_cycles_total", "counter", "Cycles of an audio server's graph.",
	  .of_graph = graph_cycles },
	{ "graph_xruns_total", "counter", "Xruns of a graph.", .of_graph = graph_xruns },
	{ "graph_unheard_xruns_total", "counter", "Xruns that reached no output.",
	  .of_graph = graph_unheard },
	{ "xruns_total", "counter", "Xruns by culprit, kind and cause.", .of_graph = xruns },
	{ "graph_period_seconds", "gauge", "The latest period of a graph.",
	  .of_graph = cycle_period },
	{ "graph_cycle_seconds", "histogram", "Time from a cycle's start to its last member's end.",
	  .of_graph = cycle_duration },
	{ "stream_frames_total", "counter", "Frames or buffers that went through a pipeline.",
	  .of_pipeline = stream_frames },
	{ "stream_media_seconds_total", "counter", "How far its time stamps have advanced.",
	  .of_pipeline = stream_progress },
	{ "stream_frame_period_seconds", "gauge",
	  "The expected time between a live stream's frames.", .of_pipeline = frame_period },
	{ "stream_missed_frames_total", "counter",
	  "Frames that were late, dropped, lagged or skipped.", .of_pipeline = stream_losses },
	{ "stream_stage_seconds_total", "counter", "A stage's own time.",
	  .of_pipeline = stage_time },
};

static void collect(struct metrics *writer, const struct family *family)
{
	if (family->of_run) {
		family->of_run(writer);
	} else if (family->of_node) {
		VEC_EACH(node, &writer->snapshot->nodes)
			family->of_node(writer, node);
	} else if (family->of_pipeline) {
		VEC_EACH(pipeline, &writer->snapshot->pipelines) {
			writer->pipeline = pipeline;
			family->of_pipeline(writer, pipeline);
		}
		writer->pipeline = NULL;
	} else {
		VEC_EACH(graph, &writer->snapshot->graphs) {
			writer->graph = graph;
			family->of_graph(writer, graph);
		}
		writer->graph = NULL;
	}
}

int prometheus_write(const struct cbt_snapshot *snapshot, const struct cbt_render_options *options,
		     FILE *out, struct cbt_error *error)
{
	struct metrics writer = { .snapshot = snapshot };

	(void)options;
	if (!metrics_number_instances(&writer)) {
		free(writer.places);
		return fail_memory(error);
	}
	writer.out_of_memory = !verdict_build(&writer.verdict, snapshot);
	for (const struct family *family = families; family < families + ARRAY_LENGTH(families);
	     family++) {
		collect(&writer, family);
		metrics_write_family(&writer, family->name, family->type, family->help, out);
	}
	verdict_free(&writer.verdict);
	free(writer.places);
	return writer.out_of_memory ? fail_memory(error) : 0;
}
