/* What a Pulse server and its clients say to each other becomes a graph, and its underruns. */
#ifndef SERVERS_PULSE_STREAMS_H
#define SERVERS_PULSE_STREAMS_H

#include "collect/graphs/underruns.h"

#define MOST_PULSE_STREAMS 64 /* of one connection */

struct pulse_stream {
	uint32_t index;
	uint64_t asked_at; /* the oldest request that has no answer */
	uint64_t heard_at; /* the server's last word while it played */
	uint64_t dry_at, seen_at;
	/* After a cork, flush or drain, an empty buffer is meant until it has been filled again. */
	bool is_excused;
	uint64_t refilled_at;
	uint64_t usual_pause, pauses;		 /* between the server's requests */
	struct interval long_pause, slow_answer; /* the longest of late */
};

struct pulse_connection {
	uint64_t socket;
	uint32_t descriptor;
	pid_t pid;
	struct live_member *member; /* NULL until it plays */
	VEC(struct pulse_stream) streams;
	/* Some libraries recover by a new stream, or a cork: this is the one that was dry. */
	struct pulse_stream abandoned;

	/* For the source alone. */
	enum {
		NAME_WANTED,
		NAME_ASKED,
		NAME_SETTLED
	} naming;
	uint64_t ring_offered_at; /* until that ring is found */
	bool has_closed;
};

/* Starts zeroed, but for the first group. */
struct pulse_streams {
	struct books *books;
	const char *name;
	pid_t pid;

	struct live_graph *graph; /* NULL until a client plays */
	struct live_member *server;
	struct table connections; /* by socket */
};

/* Returns the message's connection, or NULL if there is no room. */
struct pulse_connection *pulse_streams_add(struct pulse_streams *streams,
					   const struct pulse_message_record *message);
void pulse_streams_disconnect(struct pulse_streams *streams, struct pulse_connection *connection);
/* Messages are about to be missed. */
void pulse_streams_forget(struct pulse_streams *streams);
void pulse_streams_close(struct pulse_streams *streams);

#endif
