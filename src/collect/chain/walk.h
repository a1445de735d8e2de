/* Follows a thread's wait, from waker to waker, to the thread that used the time. */
#ifndef COLLECT_CHAIN_WALK_H
#define COLLECT_CHAIN_WALK_H

#include "collect/chain/history.h"

#define MOST_LINKS 8
/* How long before a wait the history should begin, to show what each thread was doing by then. */
#define LOOK_BACK_NS 1000000000

/* A struct wait_link in BPF's terms. */
struct raw_link {
	struct who who; /* with the stack that it slept or ran in, and the interrupt that woke it */
	enum link_state state;
	uint64_t ns[LINK_STATES], worked_ns;
	uint32_t timeouts, samples, kernel_samples;
	uint32_t wake_stack, kernel_stack;
	uint16_t syscall, detail; /* as in the log */
	uint8_t effective_priority;
	bool was_asked, was_inferred;
};

struct raw_chain {
	struct raw_link links[MOST_LINKS];
	size_t count;
};

/* A time that a thread lost. */
struct lost_time {
	uint32_t thread; /* the kernel's id */
	struct who who;
	uint64_t from, to;
	enum link_state state; /* the one to follow; LINK_RUNNING for the longer of the others */
	uint64_t usual_ns;     /* if set, its running is followed if that is further beyond this */
	bool is_gap;	       /* then the longest of all three states is followed */
	bool spins;	       /* then only the end of the spin is looked for */
};

/* CHAIN is left empty if the history shows no such wait. False when out of memory. */
bool walk_chain(const struct history *history, const struct lost_time *lost,
		struct raw_chain *chain);

#endif
