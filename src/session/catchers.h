/*
 * The process that looks after held threads: it has a real-time thread, a catcher, on each CPU.
 * It is a process of its own so that its ptrace stops stay out of our caller's waitpid, and so that
 * it can release them all when we die.
 */
#ifndef SESSION_CATCHERS_H
#define SESSION_CATCHERS_H

#include "abi/holds.h"

#include <signal.h>

/* Tells a catcher to look at the slots again. */
#define CATCHER_SIGNAL SIGUSR1

/* For a forked child. Writes a byte to LIFELINE once it is ready, and ends when that is closed. */
_Noreturn void catchers_run(struct holds *holds, int bells_fd, int lifeline);

/* Returns once BPF fills no further slot. */
void catchers_turn_off(struct holds *holds);

#endif
