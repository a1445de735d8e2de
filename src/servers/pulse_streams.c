#include "servers/pulse_streams.h"

#include "base/clock.h"

#include <stdio.h>
#include <sys/param.h>

/* A stream without a start threshold is never said to have started. */
#define REFILL_NS (250 * MILLISECOND)
#define REOPEN_NS (250 * MILLISECOND)
#define RECENT_NS (50 * MILLISECOND)
#define NOTABLE_PAUSE_NS (2 * MILLISECOND)
#define PAUSES_TO_LEARN 8

static bool is_recent(struct interval interval, uint64_t now)
{
	return now < interval.to + MAX(interval_ns(interval), RECENT_NS);
}

static void keep_longer(struct interval *kept, struct interval other)
{
	if (interval_ns(other) >= interval_ns(*kept) || !is_recent(*kept, other.to))
		*kept = other;
}

/* Requests can come in bursts, so the usual pause is one of the longer ones. */
static void hear_server(struct pulse_stream *stream, uint64_t now)
{
	struct interval pause = { stream->heard_at, now };
	uint64_t ns = interval_ns(pause);

	stream->heard_at = stream->dry_at || stream->is_excused ? 0 : now;
	if (!pause.from)
		return;
	keep_longer(&stream->long_pause, pause);
	if (stream->pauses++ < PAUSES_TO_LEARN)
		stream->usual_pause = MAX(stream->usual_pause, ns);
	else if (ns > stream->usual_pause)
		stream->usual_pause += stream->usual_pause / 8 + 1;
	else
		stream->usual_pause -= stream->usual_pause / 64;
}

/* It is if it fell silent, and the client's own delay outside that time was small beside it. */
static bool is_servers_fault(const struct pulse_stream *stream, struct interval feeding)
{
	struct interval pause = stream->long_pause;
	struct interval both = { MAX(pause.from, feeding.from), MIN(pause.to, feeding.to) };
	uint64_t excess = interval_ns(pause) - MIN(interval_ns(pause), stream->usual_pause);

	return stream->pauses > PAUSES_TO_LEARN && is_recent(pause, stream->dry_at) &&
	       excess > NOTABLE_PAUSE_NS && interval_ns(feeding) - interval_ns(both) < excess;
}

static void resume(struct pulse_streams *streams, const struct pulse_connection *connection,
		   struct pulse_stream *stream, const struct pulse_message_record *message,
		   uint64_t fed_at)
{
	struct underrun underrun = { GLITCH_UNDERRUN,
				     streams->server,
				     connection->member,
				     .silence = { stream->dry_at, message->header.at },
				     .feeding = { stream->asked_at ?: stream->dry_at, fed_at },
				     .driving = stream->long_pause,
				     .driver_thread = message->thread };

	if (!stream->dry_at)
		return;
	/* The late answer may have crossed the server's complaint. */
	if (is_recent(stream->slow_answer, stream->dry_at) &&
	    interval_ns(stream->slow_answer) > interval_ns(underrun.feeding))
		underrun.feeding = stream->slow_answer;
	underrun.is_drivers = is_servers_fault(stream, underrun.feeding);
	if (interval_ns(underrun.silence) <= LONGEST_UNDERRUN_NS)
		books_add_underrun(streams->graph, &underrun);
	stream->dry_at = 0;
	stream->long_pause = (struct interval){ 0 };
}

static void take_audio(struct pulse_streams *streams, struct pulse_connection *connection,
		       struct pulse_stream *stream, const struct pulse_message_record *message)
{
	uint64_t now = message->header.at;
	struct interval answer = { stream->asked_at, now };
	bool was_dry = stream->dry_at;

	if (!stream->pauses && now < connection->abandoned.seen_at + REOPEN_NS)
		resume(streams, connection, &connection->abandoned, message,
		       connection->abandoned.seen_at);
	resume(streams, connection, stream, message, now);
	stream->asked_at = 0;
	if (stream->is_excused) {
		stream->refilled_at = stream->refilled_at ?: now;
		stream->is_excused = now < stream->refilled_at + REFILL_NS;
	} else if (answer.from && interval_ns(answer) <= LONGEST_UNDERRUN_NS) {
		keep_longer(&stream->slow_answer, answer);
		books_count_run(streams->graph, connection->member, 1, 0, interval_ns(answer));
		streams->graph->last_cycle_at = answer.from;
		books_count_cycle(streams->graph, interval_ns(answer), was_dry);
	}
	if (was_dry)
		stream->slow_answer = (struct interval){ 0 };
}

static void excuse(struct pulse_stream *stream)
{
	*stream = (struct pulse_stream){ stream->index, .seen_at = stream->seen_at,
					 .is_excused = true };
}

static bool join_graph(struct pulse_streams *streams, struct pulse_connection *connection)
{
	if (!streams->graph) {
		streams->graph = books_add_graph(streams->books, SERVER_PULSEAUDIO, streams->pid);
		if (!streams->graph)
			return false;
		snprintf(streams->graph->name, sizeof(streams->graph->name), "%s", streams->name);
	}
	if (!streams->server) {
		streams->server = books_add_member(streams->graph);
		if (!streams->server)
			return false;
		streams->server->is_driver = true;
		books_name_member(streams->graph, streams->server, streams->name, streams->pid);
	}
	connection->member = connection->member ?: books_add_member(streams->graph);
	return connection->member;
}

static void note_open_streams(struct pulse_streams *streams)
{
	streams->graph->has_streams = false;
	TABLE_EACH(struct pulse_connection, connection, &streams->connections)
		streams->graph->has_streams |= connection->streams.count > 0;
}

/* Only what shows that it plays makes a new one. */
static struct pulse_stream *find_stream(struct pulse_streams *streams,
					struct pulse_connection *connection,
					const struct pulse_message_record *message)
{
	struct pulse_stream *stream = NULL;

	VEC_EACH(known, &connection->streams)
		if (known->index == message->stream)
			return known;
	if (message->command == PULSE_DELETE || message->command == PULSE_KILLED ||
	    !join_graph(streams, connection))
		return NULL;
	if (connection->streams.count < MOST_PULSE_STREAMS)
		stream = VEC_ADD(&connection->streams);
	streams->books->refused += !stream;
	if (stream)
		stream->index = message->stream;
	streams->graph->has_streams |= stream != NULL;
	return stream;
}

static void follow(struct pulse_streams *streams, struct pulse_connection *connection,
		   struct pulse_stream *stream, const struct pulse_message_record *message)
{
	uint64_t now = stream->seen_at = message->header.at;

	switch (message->command) {
	case PULSE_REQUEST:
		hear_server(stream, now);
		stream->asked_at = stream->asked_at ?: now;
		break;
	case PULSE_UNDERFLOW:
		/* It can only say so again if the stream has played meanwhile. */
		resume(streams, connection, stream, message, now);
		hear_server(stream, now);
		stream->heard_at = 0;
		stream->dry_at = stream->is_excused ? 0 : now;
		break;
	case PULSE_STARTED:
		resume(streams, connection, stream, message, now);
		stream->is_excused = false;
		break;
	case PULSE_AUDIO:
		take_audio(streams, connection, stream, message);
		break;
	case PULSE_DELETE:
		connection->abandoned = *stream;
		__attribute__((fallthrough));
	case PULSE_KILLED:
		VEC_KEEP(other, &connection->streams, other->index != message->stream);
		note_open_streams(streams);
		break;
	default:
		if (stream->dry_at && message->command != PULSE_DRAIN)
			connection->abandoned = *stream;
		excuse(stream);
	}
}

struct pulse_connection *pulse_streams_add(struct pulse_streams *streams,
					   const struct pulse_message_record *message)
{
	struct table *table = &streams->connections;
	struct pulse_connection *connection =
		table_find(table, &message->socket, sizeof(message->socket));
	struct pulse_stream *stream;

	if (!connection && table->count < MOST_MEMBERS)
		connection = table_get(table, &message->socket, sizeof(message->socket),
				       sizeof(*connection));
	streams->books->refused += !connection;
	if (!connection)
		return NULL;
	connection->socket = message->socket;
	connection->descriptor = message->descriptor;
	connection->pid = (pid_t)message->client;
	if (message->command == PULSE_ENABLE_RING)
		return connection;
	stream = find_stream(streams, connection, message);
	if (stream)
		follow(streams, connection, stream, message);
	return connection;
}

void pulse_streams_disconnect(struct pulse_streams *streams, struct pulse_connection *connection)
{
	if (connection->member)
		books_member_left(streams->graph, connection->member);
	VEC_FREE(&connection->streams);
	table_remove(&streams->connections, connection);
	if (streams->graph)
		note_open_streams(streams);
}

void pulse_streams_forget(struct pulse_streams *streams)
{
	TABLE_EACH(struct pulse_connection, connection, &streams->connections) {
		connection->streams.count = 0;
		connection->abandoned = (struct pulse_stream){ 0 };
	}
}

void pulse_streams_close(struct pulse_streams *streams)
{
	TABLE_EACH(struct pulse_connection, connection, &streams->connections)
		VEC_FREE(&connection->streams);
	table_free(&streams->connections);
	if (streams->graph)
		books_end_graph(streams->graph);
}
