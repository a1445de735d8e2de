#include "servers/card_streams.h"

#include "base/clock.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

/* A server's own count of a cycle comes a few ticks after it. */
#define SETTLING_NS (500 * MILLISECOND)

struct key {
	char node[16];
	uint32_t subdevice;
	pid_t pid;
};

static uint64_t time_of(const struct pcm_facts *pcm, int64_t frames)
{
	return pcm->rate && frames > 0 ? MIN(frames, pcm->buffer) * SECOND / pcm->rate : 0;
}

/* "pcmC1D0p" is known to users as "hw:1,0". */
static void name_device(const struct pcm_facts *pcm, char name[MEMBER_NAME_SIZE])
{
	char node[sizeof(pcm->node) + 1] = "", *rest;
	unsigned long card, device;

	memcpy(node, pcm->node, sizeof(pcm->node));
	card = strtoul(node + strlen("pcmC"), &rest, 10);
	device = *rest ? strtoul(rest + 1, NULL, 10) : 0;
	snprintf(name, MEMBER_NAME_SIZE, "hw:%lu,%lu,%u %s", card, device, pcm->subdevice,
		 pcm->records ? "capture" : "playback");
}

/* One device keeps one graph, so that a program that is run again and again fills no table. */
static struct live_graph *graph_of_device(struct books *books, const struct pcm_record *record)
{
	struct live_graph *graph;
	char name[MEMBER_NAME_SIZE];

	name_device(&record->pcm, name);
	VEC_EACH(known, &books->graphs)
		if ((*known)->server == SERVER_ALSA && !strcmp((*known)->name, name))
			return *known;
	graph = books_add_graph(books, SERVER_ALSA, 0);
	if (graph)
		memcpy(graph->name, name, sizeof(name));
	return graph;
}

static struct live_member *driver_of(const struct live_graph *graph)
{
	VEC_EACH(member, &graph->members)
		if ((*member)->is_driver && !(*member)->has_left)
			return *member;
	return NULL;
}

static bool join_graph(struct card_streams *cards, struct card_stream *stream,
		       const struct pcm_record *record)
{
	struct live_graph *graph = graph_of_device(cards->books, record);
	char comm[sizeof(record->who.comm) + 1] = "";

	stream->card = graph ? driver_of(graph) ?: books_add_member(graph) : NULL;
	stream->owner = stream->card ? books_add_member(graph) : NULL;
	if (!stream->owner)
		return false;
	stream->graph = graph;
	stream->card->is_driver = true;
	books_name_member(graph, stream->card, graph->name, 0);
	books_name_member(graph, stream->owner,
			  memcpy(comm, record->who.comm, sizeof(record->who.comm)), 0);
	return true;
}

/* Of several, one that PipeWire has named after a card. */
static struct live_graph *graph_of_server(const struct books *books,
					  const struct card_stream *stream)
{
	struct live_graph *best = NULL;

	VEC_EACH(each, &books->graphs) {
		struct live_graph *graph = *each;

		if (graph->pid != stream->pid || graph->server == SERVER_ALSA || graph->has_ended ||
		    !driver_of(graph))
			continue;
		if (!best ||
		    strstr(graph->name, stream->fed.pcm.records ? "alsa_input" : "alsa_output"))
			best = graph;
	}
	return best;
}

/* The server's graph may have counted the same stall, with the client that caused it. */
static void release_held(struct card_streams *cards, struct card_stream *stream)
{
	struct live_graph *graph =
		stream->held.silence.to ? graph_of_server(cards->books, stream) : NULL;

	if (graph && graph->last_xrun_at < stream->held.feeding.from) {
		stream->held.driver = driver_of(graph);
		stream->held.driving = stream->held.feeding;
		stream->held.is_drivers = true;
		books_add_underrun(graph, &stream->held);
	}
	stream->held = (struct underrun){ 0 };
}

static void count_xrun(struct card_streams *cards, struct card_stream *stream,
		       const struct pcm_record *record)
{
	const struct pcm_record *feeder = stream->is_fed ? &stream->fed : record;
	uint64_t since = stream->is_fed
				 ? feeder->header.at
				 : stream->dry_at - time_of(&record->pcm, record->pcm.buffer);
	struct underrun xrun = { GLITCH_XRUN,
				 stream->card,
				 stream->owner,
				 .silence = { stream->dry_at, record->header.at },
				 .feeding = { since, stream->noticed_at },
				 .feeder_thread = feeder->thread,
				 .feeder_who = feeder->who };

	if (interval_ns(xrun.silence) > LONGEST_UNDERRUN_NS)
		return;
	if (stream->graph) {
		books_add_underrun(stream->graph, &xrun);
		return;
	}
	release_held(cards, stream);
	stream->held = xrun;
}

static void note_dry(struct card_stream *stream, const struct pcm_record *record)
{
	const struct pcm_record *fed = &stream->fed;
	uint64_t now = record->header.at;

	stream->noticed_at = now;
	stream->dry_at =
		stream->is_fed ? MIN(now, fed->header.at + time_of(&fed->pcm, fed->pcm.left)) : now;
}

static void note_fed(struct card_stream *stream, const struct pcm_record *record)
{
	if (stream->graph) {
		stream->graph->pid = stream->pid;
		stream->graph->rate = record->pcm.rate;
		stream->graph->quantum = record->pcm.period;
	}
	if (stream->graph && stream->is_fed && record->cpu_ns) {
		stream->owner->thread = record->who;
		books_count_run(stream->graph, stream->owner, 1, 0, record->cpu_ns);
		books_count_cycle(stream->graph, record->cpu_ns, stream->dry_at);
	}
	stream->fed = *record;
	stream->is_fed = true;
	stream->dry_at = 0;
}

/*
 * The kernel stops a stream that runs dry, and its owner prepares it again. Or the owner has asked
 * that it run on, and catches up. A stream that does neither has simply ended.
 */
static void follow(struct card_streams *cards, struct card_stream *stream,
		   const struct pcm_record *record)
{
	const struct pcm_facts *pcm = &record->pcm;
	bool runs = pcm->state == PCM_RUNNING;

	if (pcm->state == PCM_XRUN || (runs && pcm->left < 0 && stream->is_fed)) {
		if (!stream->dry_at)
			note_dry(stream, record);
		stream->has_stopped |= pcm->state == PCM_XRUN;
	} else if (runs && pcm->left > 0 &&
		   (!stream->dry_at || pcm->position != stream->fed.pcm.position)) {
		if (stream->dry_at)
			count_xrun(cards, stream, record);
		note_fed(stream, record);
	} else if (!runs && !(pcm->state == PCM_SETUP && stream->has_stopped)) {
		if (stream->dry_at && pcm->state == PCM_PREPARED)
			count_xrun(cards, stream, record);
		stream->dry_at = 0;
		stream->is_fed = stream->has_stopped = false;
	}
}

struct card_stream *card_streams_add(struct card_streams *cards, const struct pcm_record *record,
				     bool is_servers)
{
	struct key key = { .subdevice = record->pcm.subdevice, .pid = (pid_t)record->header.pid };
	struct card_stream *stream;
	bool joins;

	memcpy(key.node, record->pcm.node, sizeof(key.node));
	stream = table_find(&cards->streams, &key, sizeof(key));
	/* Many programs open a card only to see what it can do. */
	if (!stream && record->pcm.state != PCM_RUNNING && record->pcm.state != PCM_XRUN)
		return NULL;
	if (!stream && cards->streams.count < MAX_PCMS)
		stream = table_get(&cards->streams, &key, sizeof(key), sizeof(*stream));
	cards->books->refused += !stream;
	if (!stream)
		return NULL;
	stream->pid = key.pid;
	stream->seen_at = record->header.at;
	/* A server may play before it has been recognised. */
	if (is_servers && stream->graph) {
		books_member_left(stream->graph, stream->owner);
		stream->graph = NULL;
		stream->card = stream->owner = NULL;
	}
	joins = !is_servers && !stream->graph && join_graph(cards, stream, record);
	follow(cards, stream, record);
	return joins ? stream : NULL;
}

void card_streams_tick(struct card_streams *cards, uint64_t now)
{
	struct card_stream *next;

	for (struct card_stream *stream = table_next(&cards->streams, NULL); stream;
	     stream = next) {
		next = table_next(&cards->streams, stream);
		if (now > stream->held.silence.to + SETTLING_NS)
			release_held(cards, stream);
		if (now < stream->seen_at + 2 * LONGEST_UNDERRUN_NS)
			continue;
		if (stream->graph)
			books_member_left(stream->graph, stream->owner);
		table_remove(&cards->streams, stream);
	}
}

void card_streams_flush(struct card_streams *cards)
{
	TABLE_EACH(struct card_stream, stream, &cards->streams) {
		release_held(cards, stream);
		stream->dry_at = 0;
		stream->is_fed = stream->has_stopped = false;
	}
}

void card_streams_close(struct card_streams *cards)
{
	table_free(&cards->streams);
}
