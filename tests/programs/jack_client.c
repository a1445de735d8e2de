/* jack_client SECONDS [allocate]: a JACK client. Built with -DOVERRUNS, it causes an xrun. */
#include "harness.h"

#include <jack/jack.h>

static jack_port_t *port;
static volatile int calls, xruns;

PROBED int on_process(jack_nframes_t frames, void *allocates)
{
	memset(jack_port_get_buffer(port, frames), 0, frames * sizeof(float));
	if (allocates) {
		void *memory = malloc(frames);

		KEEP(memory);
		free(memory);
	}
#ifdef OVERRUNS
	if (calls == 100)
		sleep_for(50 * MS);
#endif
	calls++;
	return 0;
}

PROBED int on_xrun(void *unused)
{
	KEEP(unused);
	xruns++;
	return 0;
}

PROBED void *own_loop(void *client)
{
	for (;;) {
		on_process(jack_cycle_wait(client), NULL);
		jack_cycle_signal(client, 0);
	}
}

int main(int argc, char **argv)
{
	jack_client_t *client = jack_client_open("test", JackNoStartServer, NULL);

	CHECK(argc > 1 && client);
	port = jack_port_register(client, "out", JACK_DEFAULT_AUDIO_TYPE, JackPortIsOutput, 0);
#ifdef OWN_LOOP
	CHECK(jack_set_process_thread(client, own_loop, client) == 0);
#else
	CHECK(jack_set_process_callback(client, on_process, argc > 2 ? argv : NULL) == 0);
#endif
	CHECK(jack_set_xrun_callback(client, on_xrun, NULL) == 0);
	CHECK(jack_activate(client) == 0);
	sleep_for(strtol(argv[1], NULL, 10) * SECOND);
	CHECK(jack_client_close(client) == 0);
	truth("calls", calls);
	truth("xruns", xruns);
	return 0;
}
