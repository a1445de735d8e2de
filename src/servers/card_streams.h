/* The streams of sound cards. Each is a graph of its own, unless an audio server owns it. */
#ifndef SERVERS_CARD_STREAMS_H
#define SERVERS_CARD_STREAMS_H

#include "collect/graphs/underruns.h"

struct card_stream {
	struct pcm_record fed; /* the last time that it ran, and its owner had filled it */
	bool is_fed;	       /* since it was started */
	bool has_stopped;      /* by the kernel, for an xrun */
	uint64_t dry_at, noticed_at, seen_at;
	pid_t pid;

	struct live_graph *graph; /* NULL under a server */
	struct live_member *card, *owner;

	struct underrun held; /* under a server, until that has judged the same cycle */
};

/* Starts zeroed, but for the first. */
struct card_streams {
	struct books *books;
	struct table streams; /* by device, subdevice and owner */
};

/* Returns the stream if it has just got a graph, so that its owner may be given a better name. */
struct card_stream *card_streams_add(struct card_streams *cards, const struct pcm_record *record,
				     bool is_servers);
void card_streams_tick(struct card_streams *cards, uint64_t now);
/* Records are about to be missed. */
void card_streams_flush(struct card_streams *cards);
void card_streams_close(struct card_streams *cards);

#endif
