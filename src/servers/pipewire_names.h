/* The names and links of PipeWire's nodes, as pw-dump tells them to the server's own user. */
#ifndef SERVERS_PIPEWIRE_NAMES_H
#define SERVERS_PIPEWIRE_NAMES_H

#include "servers/user_command.h"

#define MOST_INPUTS 16

struct node_name {
	char name[MEMBER_NAME_SIZE];
	int64_t client; /* -1 for the server's own */
	pid_t pid;	/* as the server sees it; 0 for unknown */
	bool is_heard;
	uint32_t group;		      /* the least id among the nodes that links join it with */
	uint32_t inputs[MOST_INPUTS]; /* the nodes that are linked to it */
	size_t input_count;	      /* it may be more than are listed */
};

/* Fills NODES, by 32-bit id, from pw-dump's output. False if that makes no sense. */
bool pipewire_read_names(FILE *dump, struct table *nodes);

bool node_may_have_input(const struct node_name *node, uint32_t id);

bool pipewire_ask_for_names(struct user_command *command, const struct server *server,
			    const char *socket);

#endif
