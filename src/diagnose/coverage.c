#include "diagnose/coverage.h"

#include "diagnose/pipelines/halts.h"
#include "diagnose/pipelines/standing.h"
#include "model/totals.h"

/* Fewer calls on time than this clear nobody. */
#define ENOUGH_CALLS 20
#define ENOUGH_STREAM_NS 3000000000
#define FULL_SPEED 0.97
#define MAX_NAMED_ROOTS 4

struct survey {
	struct coverage *coverage;
	const struct cbt_snapshot *snapshot;
	struct texts *texts;
	uint64_t untimed;
};

#define UNCHECKED(survey, ...) add_unchecked(survey, texts_format((survey)->texts, __VA_ARGS__))

static void add_unchecked(struct survey *survey, const char *sentence)
{
	const char **added = VEC_ADD(&survey->coverage->unchecked);

	if (added)
		*added = sentence;
	survey->texts->out_of_memory |= !added;
}

/* The first is the one given as the reason. */
static void add_doubt(struct survey *survey, bool may_hide_glitch, const char *clause)
{
	survey->coverage->doubt = survey->coverage->doubt ?: clause;
	survey->coverage->may_hide_glitch |= may_hide_glitch;
}

static void consider(struct coverage *coverage, const struct node *node, struct closest_call call,
		     const struct call *details)
{
	if (!call.deadline_ns ||
	    (coverage->tightest && deadline_used(call) < deadline_used(coverage->closest)))
		return;
	coverage->tightest = node;
	coverage->closest = call;
	coverage->closest_details = details;
}

static void add_up(struct survey *survey)
{
	const struct cbt_snapshot *snapshot = survey->snapshot;
	struct coverage *coverage = survey->coverage;

	VEC_EACH(node, &snapshot->nodes) {
		coverage->calls += node_count(node);
		coverage->late += node->late;
		coverage->gaps += node->gaps;
		for (int cause = 0; cause < CAUSE_GAP; cause++)
			coverage->by_cause[cause] += node->late_by_cause[cause];
		if (!node->deadline_ns && !node->late) {
			coverage->roots_without_deadline +=
				node->parent == NO_NODE && node_count(node) &&
				node->kind != NODE_STAGE && node->kind != NODE_SYSCALL;
			coverage->has_syscall |= node->kind == NODE_SYSCALL;
			continue;
		}
		coverage->judged += node->duration.count;
		survey->untimed += node->untimed + node->abandoned;
		coverage->has_period |= node->period_ns && node->interval.count;
		consider(coverage, node, node_closest_call(node), NULL);
	}
	/* These count from the wake-up, as deadlines do. */
	VEC_EACH(call, &snapshot->slowest_calls) {
		const struct node *node = snapshot_node(snapshot, call->node);
		uint64_t deadline = node->periods.count ? call->deadline_ns : node->deadline_ns;

		consider(coverage, node, (struct closest_call){ call->duration_ns, deadline },
			 call);
	}
}

static bool never_ran(const struct cbt_snapshot *snapshot, const struct node *root)
{
	(void)snapshot;
	return !node_count(root) && !root->spare && root->kind != NODE_STAGE;
}

static bool lacks_deadline(const struct cbt_snapshot *snapshot, const struct node *root)
{
	bool lacks = node_count(root) && !root->deadline_ns && root->kind != NODE_STAGE;

	(void)snapshot;
	VEC_EACH(group, &root->periods)
		lacks |= !group->period_ns && root->deadline_ns == root->period_ns;
	return lacks;
}

static bool has_inferred_clock(const struct cbt_snapshot *snapshot, const struct node *root)
{
	(void)snapshot;
	return node_count(root) && root->period_source == PERIOD_INFERRED;
}

/* Intervals are measured within a thread, so calls that each have a new one have none. */
static bool lacks_intervals(const struct cbt_snapshot *snapshot, const struct node *root)
{
	(void)snapshot;
	return root->period_ns && root->interval.count < root->duration.count / 2;
}

/* A gap is counted when the next call comes, so a stream that stopped for good has none. */
static bool fell_silent(const struct cbt_snapshot *snapshot, const struct node *root)
{
	const struct series *series = &root->series;
	uint64_t slack = 4 * root->period_ns + 250000000;

	return root->period_ns && series->bins.count && !root->withdrawn && !root->in_flight &&
	       !snapshot->target_exited &&
	       series->bins.count * series->bin_ns + slack < snapshot->elapsed_ns;
}

/* Says "LEAD a, b and 3 more." of the roots that FIT. Returns whether there are any. */
static bool name_roots(struct survey *survey,
		       bool (*fits)(const struct cbt_snapshot *, const struct node *),
		       const char *lead)
{
	struct long_text names = long_text("%s", "");
	size_t count = 0;

	CHILD_EACH(root, survey->snapshot, NO_NODE)
		if (fits(survey->snapshot, root) && count++ < MAX_NAMED_ROOTS)
			long_text_add(&names, "%s%.200s", count > 1 ? ", " : "",
				      node_text(survey->snapshot, root).text);
	if (count > MAX_NAMED_ROOTS)
		long_text_add(&names, " and %zu more", count - MAX_NAMED_ROOTS);
	if (count)
		UNCHECKED(survey, "%s: %s.", lead, names.text);
	return count;
}

static void check_calls(struct survey *survey)
{
	const struct coverage *coverage = survey->coverage;

	if (!coverage->tightest && !coverage->live_pipelines) {
		add_doubt(survey, true, "no call was judged");
		UNCHECKED(survey, "No call was timed against a deadline.");
	} else if (!coverage->late && deadline_used(coverage->closest) > 1) {
		add_doubt(survey, true, "that call ran before this deadline was known or in force");
		UNCHECKED(survey,
			  "A call outlasted its deadline before that was known or in force.");
	}
	if (snapshot_spoiled(survey->snapshot) & EVIDENCE_CALLS)
		add_doubt(survey, true, "some calls were lost");
	if (survey->untimed) {
		add_doubt(survey, true, "some calls could not be timed");
		UNCHECKED(survey, "%s with a deadline could not be timed.",
			  counted(survey->untimed, "call").text);
	}
	if (coverage->tightest && coverage->judged < ENOUGH_CALLS) {
		add_doubt(survey, true, "too few calls were seen");
		UNCHECKED(survey, "With only %s judged, a rare glitch would not show.",
			  counted(coverage->judged, "call").text);
	}
}

static void check_roots(struct survey *survey)
{
	if (name_roots(survey, lacks_intervals,
		       "Few calls followed another on their thread, so gaps could not be seen"))
		add_doubt(survey, true, "gaps between calls could not be seen");
	if (name_roots(
		    survey, has_inferred_clock,
		    "The period was inferred from the calls, so a stream that is always too slow "
		    "looks on time, and one that changes its pace looks late"))
		add_doubt(survey, false, "the period was only inferred, so give --period");
	name_roots(survey, lacks_deadline, "Calls without a deadline were not judged");
	name_roots(survey, never_ran, "These callbacks never ran");
	name_roots(survey, fell_silent,
		   "Calls stopped before the run did, whether by a pause or a failure");
}

static void check_probes(struct survey *survey)
{
	if (survey->snapshot->passive)
		UNCHECKED(survey, "No probe was placed, so only whole cycles and threads were "
				  "timed: not the callbacks in them, nor their allocations or "
				  "uncontended locks.");
	VEC_EACH(node, &survey->snapshot->nodes) {
		const struct node *parent = snapshot_node(survey->snapshot, node->parent);

		if (!node->withdrawn || (parent && parent->withdrawn))
			continue;
		if (!parent)
			add_doubt(survey, true, "its probes were withdrawn");
		UNCHECKED(survey,
			  "The probes of %.200s were withdrawn, so later calls are missing.",
			  node_text(survey->snapshot, node).text);
	}
}

static void name_losses(struct survey *survey)
{
	VEC_EACH(loss, &survey->snapshot->losses)
		UNCHECKED(survey, "Lost (%s): %" PRIu64 " %s.", loss->reason, loss->count,
			  loss_meaning(loss->reason) ?: "events");
}

static void check_audits(struct survey *survey)
{
	const struct cbt_snapshot *snapshot = survey->snapshot;
	unsigned missing = AUDIT_ALL & ~snapshot->audit;

	if (!snapshot->audit)
		add_doubt(survey, false, "nothing was audited");
	if (snapshot_spoiled(snapshot) & EVIDENCE_FINDINGS)
		add_doubt(survey, false, "some findings were lost");
	if (missing)
		UNCHECKED(survey, "Not audited: %s.", audits_text(missing, " and ").text);
	name_losses(survey);
}

static bool has_unfollowed_wait(const struct cbt_snapshot *snapshot)
{
	VEC_EACH(call, &snapshot->late_calls)
		if ((call->cause == CAUSE_BLOCKED || call->cause == CAUSE_GAP) &&
		    !call->chain.count)
			return true;
	return false;
}

static void check_causes(struct survey *survey)
{
	const struct coverage *coverage = survey->coverage;
	size_t kept = survey->snapshot->late_calls.count;

	if (kept < coverage->late + coverage->gaps)
		UNCHECKED(survey,
			  "Only the worst %zu of %" PRIu64 " late calls and gaps were explained.",
			  kept, coverage->late + coverage->gaps);
	if (coverage->by_cause[CAUSE_CPU])
		UNCHECKED(survey, "Time on the CPU may also be a spin in the program's own code, "
				  "a slow clock, or time that the firmware took.");
	if (has_unfollowed_wait(survey->snapshot))
		UNCHECKED(survey, "A waker that is not traced may itself have waited for another.");
	if (coverage->live_pipelines)
		UNCHECKED(survey,
			  "The stream was judged inside this process, and not as it reached "
			  "its receiver.");
	else if (!survey->snapshot->graphs.count)
		UNCHECKED(survey,
			  "Only the traced callbacks were judged: not the device, the server, or "
			  "clients in series, which share one period.");
}

/* A slide show, or sound in large pages, has few frames even in a long time. */
static bool has_enough_frames(const struct pipeline *pipeline)
{
	return pipeline->frames >= ENOUGH_CALLS ||
	       (pipeline->frames >= ENOUGH_CALLS / 4 && pipeline->observed_ns >= ENOUGH_STREAM_NS &&
		pipeline_speed(pipeline) > FULL_SPEED);
}

static bool has_long_stream(const struct cbt_snapshot *snapshot)
{
	VEC_EACH(pipeline, &snapshot->pipelines)
		if (pipeline->live && has_enough_frames(pipeline))
			return true;
	return false;
}

static void check_pipeline(struct survey *survey, const struct pipeline *pipeline)
{
	const struct node *tightest = survey->coverage->tightest;
	const struct pipeline_stage *plugged = find_plugged_queue(pipeline);
	const struct pipeline_stage *failed = failed_stage(pipeline),
				    *broken = broken_stage(pipeline);
	enum standing standing = pipeline_standing(pipeline);
	/* Beside a callback with a clock of its own, a pipeline may only be loading a file. */
	bool is_alone = !tightest || tightest->period_source == PERIOD_INFERRED;

	if (failed) {
		add_doubt(survey, true,
			  texts_format(survey->texts, "%.200s failed with an error", failed->name));
		UNCHECKED(survey,
			  "%.200s failed with an error, which ends the stream there. The program's "
			  "own log may say why.",
			  failed->name);
	} else if (plugged) {
		add_doubt(survey, true,
			  "nothing came out of a queue, so what follows that may be stuck");
		UNCHECKED(survey,
			  "Nothing came out of %.200s, so the stages after it were not seen.",
			  plugged->name);
	} else if (standing == STANDING_OFFLINE) {
		if (is_alone && !survey->coverage->live_pipelines)
			add_doubt(survey, true, "nothing says that the stream is live");
		UNCHECKED(survey,
			  "Nothing says that the stream from %.200s is live, so it has no rate to "
			  "keep. If it is, give --period.",
			  pipeline->name);
	} else if (broken) {
		add_doubt(survey, true, "parts of the stream are missing");
		UNCHECKED(survey,
			  "The stream reached %.200s with %s, so something before that loses data, "
			  "as a network may.",
			  broken->name, counted(broken->breaks, "break").text);
	} else if (standing == STANDING_SLOW) {
		add_doubt(survey, true, "the stream was slow, though no stage held it up");
		UNCHECKED(survey,
			  "The stream from %.200s was slow, but no stage held it up: it was paused "
			  "or slowed down, or the time went elsewhere.",
			  pipeline->name);
	} else if (standing == STANDING_UNCLEAR ||
		   (standing == STANDING_KEEPS_UP && !has_enough_frames(pipeline))) {
		/* The end of one file of a playlist casts no doubt on the next. */
		if (standing == STANDING_UNCLEAR || !has_long_stream(survey->snapshot))
			add_doubt(survey, true,
				  "too few frames had time stamps, so trace it for longer");
		UNCHECKED(
			survey,
			"The stream from %.200s had too few frames with time stamps to be judged.",
			pipeline->name);
	} else if (pipeline_may_be_catching_up(pipeline)) {
		add_doubt(survey, true,
			  "it stood still for a time, and then came in a burst, so trace it for "
			  "longer");
		UNCHECKED(
			survey,
			"The stream from %.200s ran for only %s of the trace, and faster than its "
			"rate. It may have been catching up after a stall.",
			pipeline->name, text_time(pipeline->observed_ns).text);
	} else if (pipeline->kind == PIPELINE_FFMPEG && pipeline->media == MEDIA_VIDEO &&
		   standing == STANDING_KEEPS_UP &&
		   is_harmful_gap(pipeline, pipeline->longest_gap_ns)) {
		add_doubt(survey, true,
			  texts_format(survey->texts, "it once stood still for %s",
				       text_time(pipeline->longest_gap_ns).text));
		UNCHECKED(
			survey,
			"The stream from %.200s once stood still for %s. Time between the calls of "
			"its stages is not explained.",
			pipeline->name, text_time(pipeline->longest_gap_ns).text);
	} else if (standing == STANDING_KEEPS_UP &&
		   pipeline_rate(pipeline) > FAST_FORWARD * pipeline_expected_rate(pipeline)) {
		add_doubt(
			survey, true,
			"it runs faster than its time stamps, so give its true rate with --period");
		UNCHECKED(survey, "The stream from %.200s runs faster than its time stamps say.",
			  pipeline->name);
	} else if (pipeline->observed_ns + pipeline->run_ns / 4 + 4 * pipeline->frame_ns <
		   pipeline->run_ns) {
		UNCHECKED(survey, "The stream from %.200s ran for only %s of the trace.",
			  pipeline->name, text_time(pipeline->observed_ns).text);
	}
}

/* The rate may have been measured before it, or on another branch. */
static void check_stuck_stages(struct survey *survey, const struct pipeline *pipeline)
{
	VEC_EACH(call, &survey->snapshot->open_calls) {
		const struct pipeline_stage *stage = stage_stuck_in(pipeline, call);

		if (!stage || !pipeline->live || pipeline->kind == PIPELINE_OBS)
			continue;
		add_doubt(survey, true,
			  texts_format(survey->texts, "%.200s has passed nothing on for %s",
				       stage->name, text_time(call->age_ns).text));
		UNCHECKED(survey, "%.200s has passed nothing on for %s.", stage->name,
			  text_time(call->age_ns).text);
		return;
	}
}

static void check_pipelines(struct survey *survey)
{
	VEC_EACH(pipeline, &survey->snapshot->pipelines)
		survey->coverage->live_pipelines += pipeline_standing(pipeline) > STANDING_UNCLEAR;
	VEC_EACH(pipeline, &survey->snapshot->pipelines) {
		check_pipeline(survey, pipeline);
		check_stuck_stages(survey, pipeline);
	}
}

static void check_graphs(struct survey *survey)
{
	const struct cbt_snapshot *snapshot = survey->snapshot;
	uint64_t cycles = 0;

	VEC_EACH(graph, &snapshot->graphs) {
		cycles = cycles > graph->cycles ? cycles : graph->cycles;
		if (!graph->from_scheduler)
			continue;
		add_doubt(survey, false, "the server's layout was unknown");
		UNCHECKED(survey,
			  "The layout of %s (pid %d) was unknown, so its members are the threads "
			  "that the scheduler showed, and its period was inferred.",
			  server_titles[graph->server], graph->pid);
	}
	if (snapshot->graphs.count)
		UNCHECKED(survey, "The servers' cycles were judged, and not the device or the "
				  "buffers inside a client.");
	if (!snapshot->whole_machine)
		return;
	if (cycles < ENOUGH_CALLS) {
		add_doubt(survey, true, "too little audio ran");
		UNCHECKED(survey, "%s",
			  snapshot->graphs.count || snapshot_spoiled(snapshot)
				  ? "Too few cycles were seen for a rare glitch to show."
				  : "No audio was running.");
	}
	if (snapshot_spoiled(snapshot) & EVIDENCE_CALLS)
		add_doubt(survey, true, "some cycles were lost");
}

void coverage_build(struct coverage *coverage, const struct cbt_snapshot *snapshot,
		    struct texts *texts)
{
	struct survey survey = { coverage, snapshot, texts, 0 };

	if (snapshot->origin != ORIGIN_TRACE) {
		add_doubt(&survey, true, "it is not a trace");
		UNCHECKED(&survey, "This kind of file records no deadlines or causes.");
		return;
	}
	add_up(&survey);
	check_graphs(&survey);
	if (snapshot->whole_machine && !coverage->calls) {
		name_losses(&survey);
		return;
	}
	check_pipelines(&survey);
	check_calls(&survey);
	check_roots(&survey);
	check_probes(&survey);
	check_audits(&survey);
	check_causes(&survey);
}

void coverage_free(struct coverage *coverage)
{
	VEC_FREE(&coverage->unchecked);
}

struct long_text headroom_sentence(const struct cbt_snapshot *snapshot,
				   const struct coverage *coverage)
{
	struct closest_call call = coverage->closest;
	struct long_text text = long_text("At worst %.300s took %s of %s",
					  node_text(snapshot, coverage->tightest).text,
					  text_time(call.duration_ns).text,
					  budget_text(coverage->tightest, call.deadline_ns).text);

	if (call.duration_ns <= call.deadline_ns)
		long_text_add(&text, ", which leaves %s headroom",
			      share(call.deadline_ns - call.duration_ns, call.deadline_ns).text);
	long_text_add(&text, ".");
	return text;
}
