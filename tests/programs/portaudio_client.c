/* At the first go PortAudio refuses one stream and opens another, which the second go runs. */
#include "harness.h"

#include <portaudio.h>

static volatile int calls;

PROBED int render(const void *input, void *output, unsigned long frames,
		  const PaStreamCallbackTimeInfo *time, PaStreamCallbackFlags flags, void *unused)
{
	KEEP(input || time || flags || unused);
	memset(output, 0, frames * sizeof(float));
	calls++;
	return paContinue;
}

PROBED int refused(const void *input, void *output, unsigned long frames,
		   const PaStreamCallbackTimeInfo *time, PaStreamCallbackFlags flags, void *unused)
{
	KEEP(input || output || frames || time || flags || unused);
	return paAbort;
}

int main(void)
{
	PaStream *stream;

	CHECK(Pa_Initialize() == paNoError);
	wait_for_go();
	CHECK(Pa_OpenDefaultStream(&stream, 0, 9999, paFloat32, 48000, 256, refused, NULL) < 0);
	CHECK(Pa_OpenDefaultStream(&stream, 0, 1, paFloat32, 48000, 256, render, NULL) == 0);
	done();
	CHECK(Pa_StartStream(stream) == paNoError);
	sleep_for(300 * MS);
	CHECK(Pa_CloseStream(stream) == paNoError);
	truth("calls", calls);
	done();
	return 0;
}
