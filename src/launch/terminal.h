/* Job control for a command in a process group of its own. SIGTTOU must be blocked. */
#ifndef LAUNCH_TERMINAL_H
#define LAUNCH_TERMINAL_H

#include <stdbool.h>
#include <sys/types.h>

struct terminal {
	int fd; /* the controlling terminal, or -1 */
	pid_t group;
	bool lent;
};

/* Lends the terminal to GROUP at once, unless another part of a pipeline may want it. */
void terminal_open(struct terminal *terminal, pid_t group);
void terminal_close(struct terminal *terminal);

/* Acts on SIGTSTP, SIGTTIN or SIGTTOU in the group: gives it the terminal, or stops with it. */
void terminal_follow_stop(struct terminal *terminal, int signal);

#endif
