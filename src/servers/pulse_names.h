/* The names of a Pulse server's clients, as pactl tells them to the server's own user. */
#ifndef SERVERS_PULSE_NAMES_H
#define SERVERS_PULSE_NAMES_H

#include "servers/user_command.h"

/* SOCKET is where the server listens, as we see it. */
bool pulse_ask_for_names(struct user_command *command, const struct server *server,
			 const char *socket);

/* Fills NAMES from the output of `pactl list clients`. False if that lists none. */
bool pulse_read_names(FILE *list, struct table *names);

/* The client that calls itself process OWN_PID of program BINARY; NULL if none or several do. */
const char *pulse_name_by(const struct table *names, pid_t own_pid, const char *binary);
/* The same for a live process, in whatever pid namespace. */
const char *pulse_name_of(const struct table *names, pid_t pid);

#endif
