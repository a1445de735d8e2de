/*
 * An SDL program that plays a sine, 512 frames a call at 48 kHz, beside a game loop of 60 Hz. Each
 * call computes for WORK_US, and every 50th for SPIKE_US.
 */
#include <SDL2/SDL.h>
#include <math.h>
#include <stdio.h>

#include "../programs/harness.h"

static int64_t work_ns, spike_ns;

static int64_t setting(const char *name)
{
	return strtoll(getenv(name) ?: "0", NULL, 10) * US;
}

static void fill(void *phase, Uint8 *buffer, int bytes)
{
	static unsigned calls;

	spin(spike_ns && ++calls % 50 == 0 ? spike_ns : work_ns);
	for (size_t i = 0; i < bytes / sizeof(float); i++)
		((float *)buffer)[i] = 0.2 * sin(*(double *)phase += 0.05);
}

int main(void)
{
	static double phase;
	SDL_AudioSpec wanted = { .freq = 48000,
				 .format = AUDIO_F32,
				 .channels = 1,
				 .samples = 512,
				 .callback = fill,
				 .userdata = &phase };

	work_ns = setting("WORK_US");
	spike_ns = setting("SPIKE_US");
	if (SDL_Init(SDL_INIT_AUDIO) || SDL_OpenAudio(&wanted, NULL)) {
		fprintf(stderr, "%s\n", SDL_GetError());
		return 1;
	}
	SDL_PauseAudio(0);
	while (!SDL_QuitRequested())
		SDL_Delay(16);
	SDL_Quit();
	return 0;
}
