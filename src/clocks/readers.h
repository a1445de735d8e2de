/* The kinds of clock that are known. Each is in the file of its project. */
#ifndef CLOCKS_READERS_H
#define CLOCKS_READERS_H

#include "clocks/reader.h"

extern const struct clock_reader clock_of_alsa, clock_of_jack, clock_of_pipewire,
	clock_of_pulse_simple, clock_of_pulse_sink, clock_of_pulse_stream, clock_of_sdl;

/* CLOCK is what clock_of_jack has read from ENGINE. */
bool jack_is_freewheeling(const struct object *engine, const struct clock *clock);

#endif
