/* A source of graphs and glitches: all that is particular to one kind of audio server. */
#ifndef SERVERS_SOURCE_H
#define SERVERS_SOURCE_H

#include "collect/graphs/halts.h"
#include "kernel/load.h"
#include "servers/shared_files.h"

#include <cbtrace/trace.h>
#include <limits.h>

/* What a source may call on. */
struct server_host {
	struct books *books;
	struct kernel *kernel;
	bool is_starting; /* nothing is measured yet, so a source may wait a moment */
	void (*notice)(void *context, enum cbt_notice_kind kind, const char *text);
	void (*on_member)(void *context, pid_t pid); /* it may be told of one process many times */
	void *context;
};

/* A process that a source has recognised. */
struct server {
	const struct source *source;
	const struct server_host *host;
	pid_t pid;
	pid_t client;  /* the process that it is watched for, or 0 */
	uint32_t tgid; /* the kernel's own id */
	uid_t uid;
	gid_t gid;
	int proc_fd; /* its folder in /proc, which no later process inherits */
	void *state; /* the source's */
	uint64_t last_run_at;
	struct interval halt; /* in which each tick found it standing still; zeroed if it runs */
};

/* All run on the event loop, and must not wait for the server. The last group may be NULL. */
struct source {
	enum server_kind kind;
	/* Asked of every process, again and again: look at COMM first. */
	bool (*recognises)(int proc_fd, const char *comm);
	/* The start of the path of files that it maps, and that only its clients map too. */
	const char *shared_with_clients;
	/* In place of that, where there are none. SERVER is not open yet. */
	bool (*serves)(const struct server *server, pid_t client);

	bool (*open)(struct server *server); /* false if it is not ready; it is tried again */
	/* Ten times a second, after the records up to NOW. */
	void (*tick)(struct server *server, uint64_t now);
	/* Ends its graphs. The process may be gone. */
	void (*close)(struct server *server);

	/* Whether it should have begun a cycle long ago. */
	bool (*hangs)(const struct server *server, uint64_t now);
	/* Measuring stops: count what is under way, and expect a gap. */
	void (*flush)(struct server *server, uint64_t now);
	void (*on_run)(struct server *server, const struct graph_run_record *record);
	void (*on_activation)(struct server *server, const struct activation_record *record);
	void (*on_remap)(struct server *server, const struct remap_record *record);
	void (*on_pulse_message)(struct server *server, const struct pulse_message_record *record);
};

extern const struct source source_of_jack, source_of_pipewire, source_of_pulse;

void server_notify(const struct server *server, enum cbt_notice_kind kind, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* As books_name_member, and tells the session of its process. A NULL name is the process's. */
void server_name_member(const struct server *server, struct live_graph *graph,
			struct live_member *member, const char *name, pid_t pid);

/* NAME is such as "ns/pid". */
bool server_shares_namespace(const struct server *server, const char *name);
/* Where we find the server's absolute PATH. */
void server_path(const struct server *server, const char *path, char ours[PATH_MAX]);

/* /proc/PID, or -1. */
int open_proc_folder(pid_t pid);

#endif
