#include "model/graph_words.h"

struct long_text graph_label(const struct graph *graph)
{
	return long_text("%s%s%.300s", server_titles[graph->server], *graph->name ? " " : "",
			 graph->name);
}

struct long_text quantum_text(const struct graph *graph)
{
	if (!graph_period(graph))
		return long_text("%s", "");
	return long_text("%s at %g kHz", counted(graph->quantum, "frame").text,
			 (double)graph->rate / 1000);
}

struct long_text step_deed(const struct glitch_step *step)
{
	struct long_text work = long_text("took %s, usually %s", text_time(step->busy_ns).text,
					  text_time(step->usual_busy_ns).text);
	bool worked_long = step->busy_ns / 2 > step->usual_busy_ns;

	if (step->wait_ns / 2 <= step->usual_wait_ns || step->wait_ns < step->busy_ns / 2)
		return work;
	return long_text("waited %s to start, usually %s%s%.100s", text_time(step->wait_ns).text,
			 text_time(step->usual_wait_ns).text, worked_long ? ", and " : "",
			 worked_long ? work.text : "");
}

struct long_text glitch_sentence(const struct graph *graph, const struct glitch *glitch)
{
	const struct glitch_step *culprit = glitch_culprit(glitch);
	struct long_text text =
		long_text("%s in %s", glitch_nouns[glitch->kind], graph_label(graph).text);
	bool has_period = glitch->kind != GLITCH_UNDERRUN;

	if (has_period)
		long_text_add(&text, ", %s over", text_time(glitch->over_ns).text);
	if (has_period && glitch->period_ns)
		long_text_add(&text, " the period of %s", text_time(glitch->period_ns).text);
	if (culprit && culprit->pid)
		long_text_add(&text, ": %.300s (pid %d) %s.", culprit->name, culprit->pid,
			      step_deed(culprit).text);
	else if (culprit)
		long_text_add(&text, ": %.300s %s.", culprit->name, step_deed(culprit).text);
	else
		long_text_add(&text, ": no one member was unusual.");
	if (glitch->stolen_ns)
		long_text_add(&text, " The hypervisor took %s of that.",
			      text_time(glitch->stolen_ns).text);
	if (!glitch->heard)
		long_text_add(&text, " It reached no output.");
	return text;
}
