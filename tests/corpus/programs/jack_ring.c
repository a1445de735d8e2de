/* A JACK client that is on time, but plays silence while the timer that fills its ring stalls. */
#include <jack/jack.h>

#include "rig.h"

static _Atomic int blocks;

static int process(jack_nframes_t frames, void *unused)
{
	(void)frames, (void)unused;
	if (blocks)
		blocks--;
	else
		tally->misses++;
	work(0.2);
	return 0;
}

static void on_timer(void)
{
	for (; blocks < 8; blocks++)
		work(0.2);
	if (tally->cycles % 50 == 49)
		work(120);
}

static void unlinked_ring(void)
{
	jack_client_t *client = jack_client_open("player", JackNoStartServer, NULL);

	CHECK(client != NULL);
	CHECK(jack_set_process_callback(client, process, NULL) == 0 && jack_activate(client) == 0);
	STREAM("interface", on_timer, 10, .buffered = true);
}

MAIN(SCENARIO(unlinked_ring))
