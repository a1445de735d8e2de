/* The names and links of PipeWire's nodes, as pw-dump tells them to the server's own user. */
#ifndef SERVERS_PIPEWIRE_NAMES_H
#define SERVERS_PIPEWIRE_NAMES_H

#include "servers/source.h"

#include <stdio.h>

#define MOST_INPUTS 16

struct node_name {
	char name[MEMBER_NAME_SIZE];
	int64_t client; /* -1 for the server's own */
	pid_t pid;	/* as the server sees it; 0 for unknown */
	bool is_heard;
	uint32_t inputs[MOST_INPUTS]; /* the nodes that are linked to it */
	size_t input_count;	      /* it may be more than are listed */
};

/* Fills NODES, by 32-bit id, from pw-dump's output. False if that makes no sense. */
bool pipewire_read_names(FILE *dump, struct table *nodes);

bool node_may_have_input(const struct node_name *node, uint32_t id);

/* A pw-dump under way. A zeroed one is none. */
struct name_request {
	pid_t child;
	int output;
	uint64_t began_at;
	uint64_t cpu_ns; /* what the last one cost */
};

bool name_request_begin(struct name_request *request, const struct server *server,
			const char *socket);

enum request_state {
	REQUEST_PENDING,
	REQUEST_ANSWERED,
	REQUEST_FAILED
};

/* With WAITS it is never pending, but takes up to its time limit. */
enum request_state name_request_poll(struct name_request *request, bool waits, struct table *nodes);
void name_request_cancel(struct name_request *request);

#endif
