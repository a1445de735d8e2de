/* A server's own tool, run as that server's user and with a time limit, to ask for names. */
#ifndef SERVERS_USER_COMMAND_H
#define SERVERS_USER_COMMAND_H

#include "servers/source.h"

#include <stdio.h>

/* A zeroed one is none. */
struct user_command {
	pid_t child;
	int output;
	uint64_t began_at;
	uint64_t cpu_ns; /* what the last one cost */
};

enum request_state {
	REQUEST_PENDING,
	REQUEST_ANSWERED,
	REQUEST_FAILED
};

/* The program is the system's, whatever our PATH. VARIABLES are its whole environment. */
bool user_command_begin(struct user_command *command, const struct server *server,
			char *const *words, char *const *variables);

/* READ gets the output, and TABLE. With WAITS it is never pending, but takes up to its limit. */
enum request_state user_command_poll(struct user_command *command, bool waits,
				     bool (*read)(FILE *output, struct table *table),
				     struct table *table);
void user_command_cancel(struct user_command *command);

#endif
