#include "format/text/xruns.h"

#include "diagnose/graphs/work.h"
#include "diagnose/incidents/machine.h"
#include "format/text/advice.h"
#include "model/totals.h"

#include <string.h>

#define MOST_PROBLEMS 8
#define LONG_XRUN_CYCLES 4

struct speaker {
	const struct cbt_snapshot *snapshot;
	answer_line_fn *write;
	void *context;
};

#define SAY(speaker, tone, depth, ...)                                                             \
	(speaker)->write((speaker)->context, tone, depth, long_text(__VA_ARGS__).text)

static void say_count(const struct speaker *speaker, const struct graph *graph)
{
	bool is_pulse = graph->server == SERVER_PULSEAUDIO;
	const char *noun = glitch_nouns[is_pulse ? GLITCH_UNDERRUN : GLITCH_XRUN];
	bool is_clear = !graph->xruns && !(snapshot_spoiled(speaker->snapshot) & EVIDENCE_CALLS);
	struct long_text text = graph->xruns
					? long_text("%s", counted(graph->xruns, noun).text)
					: long_text("No %s%s", noun, is_clear ? "" : " was seen");

	long_text_add(&text, " in %s (%.100s", counted(graph->cycles, "cycle").text,
		      is_pulse && !text_compare(graph->name, "pipewire-pulse")
			      ? graph->name
			      : server_titles[graph->server]);
	if (!is_pulse && (speaker->snapshot->graphs.count > 1 || graph->server == SERVER_ALSA))
		long_text_add(&text, " %.100s", graph->name);
	if (graph->rate)
		long_text_add(&text, ", %" PRIu64 " frames at %g kHz", graph->quantum,
			      (double)graph->rate / 1000);
	long_text_add(&text, ")");
	if (graph->unheard)
		long_text_add(&text, ", of which %" PRIu64 " reached no output", graph->unheard);
	else if (!graph->xruns && !is_clear)
		long_text_add(&text, ", but not everything could be followed");
	SAY(speaker,
	    graph->xruns > graph->unheard ? TONE_BAD
	    : is_clear			  ? TONE_GOOD
					  : TONE_WARNING,
	    0, "%s.", text.text);
	if (graph->xruns && graph->missed_cycles > LONG_XRUN_CYCLES * graph->xruns)
		SAY(speaker, TONE_PLAIN, 1, "In all, %" PRIu64 " cycles were late or left out.",
		    graph->missed_cycles);
	else if (!graph->xruns && graph->duration.count)
		SAY(speaker, TONE_PLAIN, 1, "Its %s usually took %s of a cycle, and at worst %s.",
		    counted(graph->members.count, "member").text,
		    text_time(hist_percentile(&graph->duration, 50)).text,
		    text_time(graph->duration.max).text);
	else if (!graph->xruns && is_pulse)
		SAY(speaker, TONE_PLAIN, 1,
		    "Its streams played from their buffers, or were paused.");
}

/* The member that a server's own log would name. */
static const struct glitch_step *find_bystander(const struct glitch *glitch)
{
	const struct glitch_step *culprit = glitch_culprit(glitch);

	VEC_EACH(step, &glitch->path)
		if (culprit && step->critical && step->name != culprit->name &&
		    step->start_ns <= glitch->at_ns && step_end(step) > glitch->at_ns)
			return step;
	return NULL;
}

static void say_problem(const struct speaker *speaker, const struct problem *problem)
{
	const struct glitch_step *bystander = find_bystander(problem->glitch);
	const struct glitch_step *step = glitch_culprit(problem->glitch);
	struct long_text who = long_text("an unknown cause"), text;
	size_t length;

	if (problem_is_the_machines(problem))
		who = long_text("the machine");
	else if (!strcmp(problem->kind, "chain"))
		who = long_text("the chain as a whole");
	else if (step && step->pid && step->pid == problem->blame.pid && problem->worst)
		who = member_text(step->name, step->pid);
	else if (problem->blame.name)
		who = member_text(problem->blame.name, problem->blame.pid);
	length = strlen(who.text);
	text = long_text("%" PRIu64 " by %.300s: ", problem->count, who.text);
	if (!strncmp(problem->summary, who.text, length))
		long_text_add(&text, "it%s", problem->summary + length);
	else
		long_text_add(&text, "%s", problem->summary);
	if (bystander)
		long_text_add(&text, " %.200s was running when time ran out, and is not at fault.",
			      bystander->name);
	SAY(speaker, TONE_BAD, 1, "%s", text.text);
	if (!problem->worst)
		SAY(speaker, TONE_PLAIN, 2, "%s", advice_line(problem->kind, problem->advice).text);
}

static void say_whether_target(const struct speaker *speaker, const struct graph *graph,
			       bool is_blamed)
{
	VEC_EACH(member, &graph->members)
		is_blamed |= member->blamed && member->pid == speaker->snapshot->pid;
	if (speaker->snapshot->pid && graph->xruns)
		SAY(speaker, TONE_PLAIN, 1, "%s",
		    is_blamed ? "This process is among those to blame."
			      : "None of them was traced to this process.");
}

void say_xruns(const struct cbt_snapshot *snapshot, const struct verdict *verdict,
	       answer_line_fn *write, void *context)
{
	const struct speaker speaker = { snapshot, write, context };
	bool has_callback_graph = false;

	VEC_EACH(graph, &snapshot->graphs) {
		uint64_t told = graph->unheard, shown = 0;
		bool blames_target = false;

		has_callback_graph |=
			graph->server == SERVER_JACK || graph->server == SERVER_PIPEWIRE;
		say_count(&speaker, graph);
		VEC_EACH(problem, &verdict->problems) {
			if (!problem->glitch ||
			    problem->glitch->graph != graph - snapshot->graphs.items)
				continue;
			blames_target |= problem->blame.pid == snapshot->pid;
			if (shown++ >= MOST_PROBLEMS)
				continue;
			say_problem(&speaker, problem);
			told += problem->count;
		}
		if (told < graph->xruns)
			SAY(&speaker, TONE_PLAIN, 1,
			    "And %" PRIu64 " more, which -f json counts by member.",
			    graph->xruns - told);
		say_whether_target(&speaker, graph, blames_target);
	}
	if (snapshot->whole_machine && has_callback_graph && !verdict->problems.count)
		SAY(&speaker, TONE_PLAIN, 0,
		    "A client can also run dry inside, and still answer in time. "
		    "`cbtrace -p` of it tells.");
	if (snapshot->whole_machine && !snapshot->graphs.count)
		SAY(&speaker, TONE_WARNING, 0, "%s, so there is nothing to judge.",
		    snapshot_spoiled(snapshot) ? "No cycle was seen" : "No audio was running");
}
