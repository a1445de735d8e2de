/*
 * Keeps the calling thread away from real-time threads. A kernel that is not fully preemptible
 * holds a core for milliseconds while it makes our maps or checks our programs.
 */
#ifndef PROCESS_CORES_H
#define PROCESS_CORES_H

#include "base/vec.h"

#include <sched.h>
#include <stdbool.h>

struct real_time_thread {
	pid_t pid, tid;
	int cpu;	  /* on which it last ran */
	bool is_restless; /* it was not seen to sleep */
};

typedef VEC(struct real_time_thread) real_time_threads;

/* Those of every program. Each restless one takes 50 ms to tell. Free with VEC_FREE. */
real_time_threads list_real_time_threads(void);

struct retreat {
	cpu_set_t before;
	bool moved;
	bool crowded;	 /* even there, a real-time thread runs */
	bool has_pinned; /* one of those can run nowhere else */
};

/*
 * Moves to the cores on which the fewest of the machine's real-time threads last ran; one of
 * process TARGET outweighs all others, but for one that never sleeps. Threads that are started
 * meanwhile stay there.
 */
struct retreat cores_retreat(pid_t target);
void cores_return(const struct retreat *retreat);

struct claim {
	struct retreat pinning;
	bool raised;
};

/*
 * For one long system call. A real-time thread that wakes waits for an ordinary thread on its core,
 * but goes to another core if it finds a real-time thread that cannot move. So this pins the caller
 * where it is, at a real-time PRIORITY.
 */
struct claim cores_claim(int priority);
/*
 * The highest, or a client that its server wakes would be sent to our core and be stuck there.
 * But the lowest if that would keep a thread waiting that could otherwise preempt us.
 */
int cores_claim_priority(const struct retreat *retreat);
void cores_release(const struct claim *claim);

#endif
