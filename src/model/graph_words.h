/* What was measured of a graph and its glitches, in the words that every view uses. */
#ifndef MODEL_GRAPH_WORDS_H
#define MODEL_GRAPH_WORDS_H

#include "model/words.h"

/* "JACK default" */
struct long_text graph_label(const struct graph *graph);

/* "512 frames at 48 kHz", or "" if that is unknown. */
struct long_text quantum_text(const struct graph *graph);

/* "took 7.5 ms, usually 1 ms"; its wait instead, or too, where that was long. */
struct long_text step_deed(const struct glitch_step *step);

/* "xrun in JACK default, 2 ms over the period of 10 ms: reverb (pid 7) took 7.5 ms, ..." */
struct long_text glitch_sentence(const struct graph *graph, const struct glitch *glitch);

#endif
