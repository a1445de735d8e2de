/* An audio server's graph of clients, and the cycles in which it failed. */
#ifndef MODEL_GRAPH_H
#define MODEL_GRAPH_H

#include "model/hist.h"
#include "model/wait_chain.h"

enum server_kind {
	SERVER_PIPEWIRE,
	SERVER_JACK,
	SERVER_PULSEAUDIO,
	SERVER_ALSA,
	SERVER_KINDS
};

enum glitch_kind {
	GLITCH_XRUN,
	GLITCH_UNDERRUN,
	GLITCH_DROPPED_FRAME,
	GLITCH_KINDS
};

/* The spellings that JSON uses, and those for sentences. */
extern const char *const server_names[SERVER_KINDS], *const server_titles[SERVER_KINDS];
extern const char *const glitch_kind_names[GLITCH_KINDS], *const glitch_nouns[GLITCH_KINDS];

#define NO_STEP (-1)

struct graph_member {
	const char *name;
	int pid;
	int node; /* its traced callback, or NO_NODE */
	bool is_driver, is_async;
	struct cbt_hist wait; /* from its signal to its start; a driver's, from when it was due */
	struct cbt_hist busy; /* from its start to its end */
	uint64_t blamed;
	int tid, priority;  /* of a thread that ran it lately */
	const char *policy; /* NULL if none is known */
};

/* Where the culprit's extra time went. The verdict's kinds say more, but only of kept glitches. */
enum xrun_cause {
	XRUN_UNKNOWN,
	XRUN_CPU,
	XRUN_BLOCKED,
	XRUN_PREEMPTED,
	XRUN_WAKEUP,
	XRUN_STEAL,
	XRUN_OVERLOAD, /* its usual work is longer than the period */
	XRUN_CHAIN,    /* no member was unusual */
	XRUN_CAUSES
};

struct xrun_tally {
	const char *culprit; /* its name at the time, or NULL */
	enum glitch_kind kind;
	enum xrun_cause cause;
	uint64_t count;
};
typedef VEC(struct xrun_tally) xrun_tallies;

struct graph {
	enum server_kind server;
	const char *name;
	int pid;		/* the server's */
	uint64_t rate, quantum; /* the latest; 0 for unknown */
	uint64_t cycles, xruns;
	uint64_t unheard;	/* those of the xruns that reached no output */
	uint64_t missed_cycles; /* one long stall is one xrun, and several of these */
	bool from_scheduler;	/* the server's layout was unknown, so members are threads */
	struct cbt_hist duration;
	VEC(struct graph_member) members; /* in the order in which they run */
	xrun_tallies tallies;
};

/* What one member did in a glitch's cycle. */
struct glitch_step {
	const char *name;
	int pid, tid;
	int64_t start_ns; /* of its wait */
	uint64_t wait_ns, busy_ns, usual_wait_ns, usual_busy_ns;
	int woken_by;  /* an earlier step, or NO_STEP */
	bool critical; /* the end of the cycle waited for it */
};

struct glitch {
	enum glitch_kind kind;
	int graph;     /* its index */
	int64_t at_ns; /* when time ran out */
	uint64_t over_ns, period_ns;
	bool heard;
	int culprit;		      /* a step, or NO_STEP if none was unusual */
	uint64_t stolen_ns;	      /* what a hypervisor took of the culprit's time */
	VEC(struct glitch_step) path; /* the whole cycle; an xrun's has the driver first */
	wait_chain chain;	      /* from the culprit's thread */
};

void graph_free(struct graph *graph);
void glitch_free(struct glitch *glitch);

/* Of its latest quantum; 0 for unknown. */
uint64_t graph_period(const struct graph *graph);

/* NULL if none was unusual. */
const struct glitch_step *glitch_culprit(const struct glitch *glitch);

/* Whether the culprit is the driver, which was late to begin the cycle. */
bool glitch_is_drivers(const struct glitch *glitch);

/* Whether the time that a hypervisor stole is most of what the step took beyond its usual time. */
bool was_stolen_from(const struct glitch *glitch, const struct glitch_step *step);

/* Whether a member's own work can have made a cycle late. */
static inline bool worked_too_long(uint64_t busy_ns, uint64_t usual_ns, uint64_t period_ns)
{
	return usual_ns > period_ns || busy_ns > usual_ns + period_ns / 20;
}

static inline int64_t step_end(const struct glitch_step *step)
{
	return step->start_ns + (int64_t)(step->wait_ns + step->busy_ns);
}

#endif
