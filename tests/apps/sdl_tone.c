/* An SDL program that plays a sine, 512 frames a call at 48 kHz, beside a game loop of 60 Hz. */
#include <SDL2/SDL.h>
#include <math.h>
#include <stdio.h>

static void fill(void *phase, Uint8 *buffer, int bytes)
{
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
