/* Hands out the callbacks of cycles and threads, and uses them again when their holders are gone.
 */
#ifndef PLAN_LEASES_H
#define PLAN_LEASES_H

#include "plan/match.h"

/*
 * So many callbacks may be spent on keeping apart processes whose threads have one name. After
 * that, new processes share the callbacks that there are.
 */
#define MAX_TWIN_CALLBACKS 128

/*
 * A callback like WANTED, which names its process and, for a cycle, its thread; NO_CALLBACK, with a
 * warning, if there is no room. Threads of one process and name share one. A cycle has its own,
 * or goes on in that of a dead thread of its name, framework and spec: whatever the period within
 * one process, and at a similar period from another.
 */
int leases_take(struct plan *plan, struct spec_match *match, const struct callback *wanted);

/* A callback for the bursts of a thread name that is still to come, or NO_CALLBACK. */
int leases_add_spare(struct plan *plan, struct spec_match *match);
/* Threads of this name in process PID run the spare from now on. */
void leases_name_spare(struct plan *plan, int spare, pid_t pid, const char *name);

/* The process has left, and others may have its callbacks. */
void leases_end(struct plan *plan, pid_t pid);

bool thread_is_alive(pid_t pid, pid_t tid);
bool periods_agree(uint64_t a_ns, uint64_t b_ns);

#endif
