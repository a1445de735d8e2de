/* SDL 2 calls back once for each block of its device, however often its backend wakes it. */
#include "clocks/readers.h"

#include <string.h>

/* A device starts with its id, its own SDL_AudioSpec, and that of the callback. */
#define DEVICE_SPEC 8
#define CALLBACK_SPEC 40

#define FORMAT_BITS 4
#define CHANNELS 6
#define FRAMES 8
#define BYTES 12

static uint64_t block_time(const struct object *object, size_t spec)
{
	uint64_t frames = object_number(object, spec + FRAMES, 2);
	uint64_t frame_bits = object_number(object, spec + FORMAT_BITS, 1) *
			      object_number(object, spec + CHANNELS, 1);

	return frame_bits && OBJECT_U32(object, spec + BYTES) == frames * frame_bits / 8
		       ? frames_to_ns(frames, OBJECT_U32(object, spec))
		       : 0;
}

static bool read_device(const struct object *object, struct clock *clock)
{
	uint64_t own = block_time(object, DEVICE_SPEC), block = block_time(object, CALLBACK_SPEC);

	return own && block && clock_set_times(clock, block > own ? block : own, 0);
}

static bool is_audio_thread(const struct process *process, const struct process_thread *thread)
{
	(void)process;
	return strstr(thread->comm, "SDLAudio");
}

const struct clock_reader clock_of_sdl = {
	.library = "libSDL2-",
	.read = read_device,
	.runs_on = is_audio_thread,
	.has_backend = true,
};
