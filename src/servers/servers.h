/* Finds the audio servers, and keeps a source open for each while it lives. */
#ifndef SERVERS_SERVERS_H
#define SERVERS_SERVERS_H

#include "process/process.h"
#include "servers/card_streams.h"
#include "servers/source.h"

/* Starts zeroed, but for the first two. */
struct servers {
	struct server_host host;
	pid_t client; /* only this process's servers are wanted; 0 for all */

	VEC(struct server *) open;
	struct table processes; /* by pid: when each has been looked at */
	uint64_t ticks, looks;
	uint32_t new_processes; /* the kernel's count when they were listed */

	struct card_streams cards;
	bool has_cards;
	uint64_t blind_cards; /* times that cards came which cannot be watched; the caller zeroes it
			       */
};

/* Whether the process has a library that could make it a server or one's client. */
bool servers_may_concern(const struct process *process);

/* The first look. */
void servers_begin(struct servers *servers);
void servers_tick(struct servers *servers, uint64_t now);
void servers_flush(struct servers *servers, uint64_t now);
void servers_close(struct servers *servers);

void servers_on_run(struct servers *servers, const struct graph_run_record *record);
void servers_on_activation(struct servers *servers, const struct activation_record *record);
void servers_on_remap(struct servers *servers, const struct remap_record *record);
void servers_on_exec(struct servers *servers, pid_t pid);
void servers_on_pulse_message(struct servers *servers, const struct pulse_message_record *record);
void servers_on_pcm(struct servers *servers, const struct pcm_record *record);

/* "JACK (pid 812), PipeWire (pid 904)", or that there is none. */
void servers_describe(const struct servers *servers, char *text, size_t size);

#endif
