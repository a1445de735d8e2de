/* ALSA's library keeps the parameters in each PCM's handle, be it a card's or a plug-in's. */
#include "clocks/readers.h"

#include "base/clock.h"

#define CHANNELS 64
#define RATE 68
#define PERIOD_FRAMES 72
#define PERIOD_MICROSECONDS 80
#define WAKE_FRAMES 112 /* avail_min */
#define BUFFER_FRAMES 200
#define SAMPLE_BITS 220
#define FRAME_BITS 224

static bool read_pcm(const struct object *object, struct clock *clock)
{
	uint32_t rate = OBJECT_U32(object, RATE), frame_bits = OBJECT_U32(object, FRAME_BITS);
	uint64_t period = frames_to_ns(OBJECT_U64(object, PERIOD_FRAMES), rate);
	uint64_t buffer = frames_to_ns(OBJECT_U64(object, BUFFER_FRAMES), rate);
	uint64_t wake = frames_to_ns(OBJECT_U64(object, WAKE_FRAMES), rate);
	uint64_t stated = OBJECT_U32(object, PERIOD_MICROSECONDS) * MICROSECOND;

	/* Behind a resampler the period is no whole number of frames. */
	if (!frame_bits ||
	    frame_bits != OBJECT_U32(object, CHANNELS) * OBJECT_U32(object, SAMPLE_BITS) ||
	    buffer < period || stated < period * 0.95 || stated > period * 1.05)
		return false;
	return clock_set_times(clock, wake > period && wake < buffer ? wake : period, buffer);
}

const struct clock_reader clock_of_alsa = {
	.library = "libasound.so",
	.read = read_pcm,
	.handle_depth = 1,
};
