/* What has been measured over a stretch of time, still in BPF's terms. Its size is bounded. */
#ifndef TRACE_LEDGER_H
#define TRACE_LEDGER_H

#include "trace/trace.h"

#define SLOWEST_CALLS 10
#define MOST_MARKS 1000
#define MOST_ROWS 1024 /* keys, and clients, of one node */

struct total {
	uint64_t count, blocked, errors, blocked_ns, bytes;
	struct cbt_hist duration;
	bool closed; /* a client */
};

struct ledger_node {
	struct node counts;
	uint64_t fast_exits;	    /* calls that ended while its ret probes were off */
	struct table keys, clients; /* struct total by struct tally_key */
};

struct ledger_mark {
	uint64_t at;
	pid_t tid;
	char *text;
};

/* Their stacks are ids, and the address of a sample event has become the id of its leaf. */
typedef VEC(struct call_record *) call_list;

struct ledger {
	uint64_t began_at, running_since, elapsed_ns; /* running_since is 0 during a pause */
	int64_t began_at_realtime;
	struct ledger_node *nodes[MAX_NODES];
	struct table totals; /* struct total by struct tally_key: findings, samples and leaves */
	call_list late, slow;
	struct ledger_mark marks[MOST_MARKS];
	uint64_t marks_kept, mark_count, lost[LOSS_KINDS];
};

/* The run's ledger, and the window's if there is one. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot have them */
#define LEDGER_EACH(ledger, trace)                                                                 \
	for (struct ledger *ledger = (trace)->total; ledger;                                       \
	     ledger = ledger == (trace)->total ? (trace)->window : NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

struct ledger *ledger_new(bool running);
void ledger_free(struct ledger *ledger);
uint64_t ledger_elapsed(const struct ledger *ledger);
void ledger_set_running(struct ledger *ledger, bool running);

/* Those that return bool return false when out of memory. */
bool ledger_add_node(struct ledger *ledger, uint32_t node, const struct node *counts);
bool ledger_add_total(struct ledger *ledger, const struct tally_key *key,
		      const struct total *total);
bool ledger_add_call(struct ledger *ledger, const struct call_record *call, size_t keep_late);
bool ledger_add_mark(struct ledger *ledger, uint64_t at, pid_t tid, const char *text);
/* A node has got its first deadline: some of its slowest calls may turn out late. */
bool ledger_judge_again(struct ledger *ledger, uint32_t node, uint64_t deadline, size_t keep_late);
/* What looked like gaps since SINCE was a longer period. */
void ledger_take_back_gaps(struct ledger *ledger, uint32_t node, uint64_t count, uint64_t since);

/* ---- drain.c ---- */

/* Moves all that BPF has counted into the ledgers. */
void drain(struct cbt_trace *trace);
/* Has BPF send the worst calls from now on, however bad the earlier ones were. */
void reset_ranking(struct ranking *ranking, uint32_t size);

/* ---- periods.c ---- */

/* What we know of a node beyond its counts. */
struct node_state {
	bool period_inferred, shares_exact, period_just_grew;
	uint64_t last_call_at;
	struct stretch {
		struct cbt_hist intervals;
		uint64_t began_at, busy_ns, late, gaps;
	} recent, earlier;
	uint64_t steady_sum, steady_count; /* of the intervals near the present period */
};

/* The callback of a node; NULL for one of OBS's scopes. */
const struct callback *callback_of(const struct cbt_trace *trace, const struct node_entry *node);
void periods_follow(struct cbt_trace *trace, uint32_t id, const struct node *counts);
void periods_on_registered(struct cbt_trace *trace, const struct note *note);
bool periods_cycle_fell_silent(struct cbt_trace *trace);
void periods_free(struct cbt_trace *trace);

/* ---- scopes.c ---- */

void scopes_on_name(struct cbt_trace *trace, const struct scope_record *record);
/* The pointer that names a scope's node. */
uint64_t scope_identity(const struct node_entry *node);
const char *scope_name(const struct cbt_trace *trace, const struct node_entry *node);
/* True for a false root: a child of a scope that was half open when we came. */
bool scope_is_leftover(const struct cbt_trace *trace, uint32_t id);
void scopes_free(struct cbt_trace *trace);

#endif
