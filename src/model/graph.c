#include "model/graph.h"

const char *const server_names[SERVER_KINDS] = { "pipewire", "jack", "pulseaudio", "alsa" };
const char *const server_titles[SERVER_KINDS] = { "PipeWire", "JACK", "PulseAudio", "ALSA" };
const char *const glitch_kind_names[GLITCH_KINDS] = { "xrun", "underrun", "dropped_frame" };
const char *const glitch_nouns[GLITCH_KINDS] = { "xrun", "underrun", "dropped frame" };

void graph_free(struct graph *graph)
{
	VEC_EACH(member, &graph->members) {
		hist_free(&member->wait);
		hist_free(&member->busy);
	}
	VEC_FREE(&graph->members);
	VEC_FREE(&graph->tallies);
	hist_free(&graph->duration);
}

void glitch_free(struct glitch *glitch)
{
	VEC_FREE(&glitch->path);
	VEC_FREE(&glitch->chain);
}

uint64_t graph_period(const struct graph *graph)
{
	return graph->rate && graph->quantum <= UINT32_MAX
		       ? graph->quantum * 1000000000 / graph->rate
		       : 0;
}

const struct glitch_step *glitch_culprit(const struct glitch *glitch)
{
	return glitch->culprit == NO_STEP ? NULL : &glitch->path.items[glitch->culprit];
}

bool glitch_is_drivers(const struct glitch *glitch)
{
	return glitch->culprit == 0 && (glitch->kind == GLITCH_XRUN || glitch->path.count > 1);
}

bool was_stolen_from(const struct glitch *glitch, const struct glitch_step *step)
{
	/* In a cycle that hardly fits anyway, any little theft would do. */
	return glitch->stolen_ns > glitch->period_ns / 20 &&
	       2 * glitch->stolen_ns + step->usual_wait_ns + step->usual_busy_ns >
		       step->wait_ns + step->busy_ns;
}
