/* Ties the audio servers to the session. */
#ifndef SESSION_GRAPHS_H
#define SESSION_GRAPHS_H

#include "servers/servers.h"
#include "session/follow.h"

/* A zeroed one watches nothing. */
struct graph_watch {
	struct follower *follower;
	struct servers servers;
};

/* With -a: whether the options ask for more than graphs, so that each member becomes a target. */
bool options_trace_members(const struct cbt_options *options);

/* CLIENT is the process whose servers are wanted, or 0 for all. Only the first call counts. */
void graph_watch_begin(struct graph_watch *watch, struct follower *follower, pid_t client);
bool graph_watch_has_pulse_server(const struct graph_watch *watch);
/* NOW is from before the records were last read. */
void graph_watch_tick(struct graph_watch *watch, uint64_t now);

#endif
