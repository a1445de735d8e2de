/*
 * The one model: every report is a pure function of a snapshot.
 *
 * Strings are interned by snapshot_text, which makes them printable: equal text is one pointer
 * within a snapshot, and NULL means unknown or none. Stacks are interned too. Times are
 * nanoseconds, and points in time count from started_at.
 */
#ifndef MODEL_SNAPSHOT_H
#define MODEL_SNAPSHOT_H

#include "base/table.h"
#include "model/hist.h"

#include <cbtrace/snapshot.h>

#define NO_NODE (-1)
#define TREE_MAX_DEPTH 256
#define TREE_MAX_NODES 250000
#define STACK_MAX_FRAMES 65536
/* Files are held to these, so that no report overflows when it adds a few figures up. */
#define FIGURE_MAX (1ULL << 62)
#define TIME_MAX (1ULL << 60)
#define SERIES_MAX_BINS 512
#define SERIES_FIRST_BIN_NS 1000000 /* for a series whose bin_ns is still 0 */

enum audit {
	AUDIT_SYSCALLS = 1,
	AUDIT_FAULTS = 2,
	AUDIT_ALLOC = 4,
	AUDIT_LOCKS = 8,
};

#define AUDIT_ALL (AUDIT_SYSCALLS | AUDIT_FAULTS | AUDIT_ALLOC | AUDIT_LOCKS)

enum cause {
	CAUSE_WAKEUP,
	CAUSE_CPU,
	CAUSE_BLOCKED,
	CAUSE_PREEMPTED,
	CAUSE_FAULT,
	CAUSE_IRQ,
	CAUSE_GAP,
	CAUSE_COUNT,
};

enum finding_kind {
	FINDING_SYSCALL,
	FINDING_FAULT,
	FINDING_ALLOC,
	FINDING_LOCK,
	FINDING_KINDS
};
enum finding_scope {
	SCOPE_CALLBACK,
	SCOPE_BETWEEN,
	SCOPE_FRAMEWORK,
	SCOPE_COUNT
};
enum node_kind {
	NODE_FUNCTION,
	NODE_SPAN,
	NODE_CYCLE,
	NODE_THREAD,
	NODE_SCOPE,
	NODE_KINDS
};

enum period_source {
	PERIOD_NONE,
	PERIOD_GIVEN,	 /* by the user */
	PERIOD_DECLARED, /* by the program or its framework */
	PERIOD_INFERRED, /* from the intervals between calls */
	PERIOD_SOURCES,
};

/* What a snapshot was made from, and so which of its figures exist. */
enum origin {
	ORIGIN_TRACE,
	ORIGIN_OBS_CSV, /* durations and intervals only */
	ORIGIN_FOLDED,	/* samples only */
	ORIGIN_COUNT,
};

/* The spellings that JSON uses. audit_names is indexed by bit number, like finding_kind. */
extern const char *const cause_names[CAUSE_COUNT];
extern const char *const finding_kind_names[FINDING_KINDS];
extern const char *const audit_names[FINDING_KINDS];
extern const char *const scope_names[SCOPE_COUNT];
extern const char *const node_kind_names[NODE_KINDS];
extern const char *const origin_names[ORIGIN_COUNT];
extern const char *const period_source_names[PERIOD_SOURCES]; /* NULL for PERIOD_NONE */

struct process_info {
	int pid;
	const char *comm;
	const char *name; /* what a user calls it */
};

struct module_info {
	const char *name; /* the file name; unique within a snapshot */
	const char *path, *build_id;
};

struct stack_frame {
	const char *function; /* demangled, without parameters */
	const char *module, *file;
	uint64_t offset;  /* in the function */
	uint64_t address; /* as in the ELF file */
	uint32_t line;
	bool inlined;  /* into the next frame, which has the same address */
	bool returned; /* the address follows a call, so its source line is that of address - 1 */
};

/* Innermost first. A NULL stack is an unknown one. */
struct stack {
	const struct stack_frame *frames;
	size_t count;
	bool truncated; /* it does not reach the thread's start */
};

/* A row of by_key or by_client. */
struct row {
	uint64_t value; /* the key, sign-extended if the node's keys are signed, or the client */
	const char *label;
	bool other;  /* stands for all values past the limit */
	bool closed; /* a client that has gone; its value may come again in a later row */
	uint64_t count, bytes;
	struct cbt_hist duration;
};

typedef VEC(struct row) row_list;

struct series_bin {
	uint64_t count, sum, max, late;
};

/* A root's calls over time, from 0. Bins are joined in pairs to stay within SERIES_MAX_BINS. */
struct series {
	uint64_t bin_ns;
	VEC(struct series_bin) bins;
};

/* Counted call by call against a period that was known beforehand. */
struct period_shares {
	bool exact;	 /* otherwise estimate them from the histograms */
	uint64_t below;	 /* durations shorter than the period */
	uint64_t lower;	 /* intervals under the ±2% band */
	uint64_t higher; /* and over it */
};

/* The timed calls of a node's threads that share a period, or that have none. */
struct period_group {
	uint64_t period_ns, count, sum_ns, max_ns;
};

struct node {
	int id;	    /* its index in the snapshot */
	int parent; /* a lower id, or NO_NODE; siblings are in order of id */
	int first_child, last_child, next_sibling; /* or NO_NODE; kept by snapshot_add_node */
	enum node_kind kind;
	const char *name, *module;
	const char *instance; /* which of several with that name: an address or a name; or NULL */
	int pid;	      /* 0 if it spans several */
	bool spare; /* it never ran, but each spec that names it has another match that did */
	uint64_t abandoned, untimed, in_flight;
	uint64_t untimed_audited; /* of the untimed: only the moment of their end is missing */
	struct cbt_hist duration, oncpu, offcpu_count, interval, wakeup;
	uint64_t period_ns, deadline_ns; /* 0 for none */
	enum period_source period_source;
	/* Only if its threads' periods differ; period_ns is then that of most calls. */
	VEC(struct period_group) periods;
	struct period_shares shares;
	uint64_t late, late_by_cause[CAUSE_COUNT]; /* gaps are not among these */
	uint64_t gaps;
	uint64_t blocked_ns;  /* asleep inside calls, children included */
	uint64_t migrations;  /* calls that started on another core than the one before, or moved */
	uint64_t overhead_ns; /* what tracing adds to a call, estimated; 0 for unknown */
	bool has_bytes, keys_signed;
	uint64_t bytes;
	row_list by_key, by_client;
	struct series series;
};

struct finding {
	enum finding_kind kind;
	enum finding_scope scope;
	const char *name, *detail;
	int node; /* the innermost callback; for SCOPE_BETWEEN, the root that ran last */
	uint64_t count, blocked, errors;
	uint64_t blocked_ns;
	/* Every syscall and fault; of locks, only the waits that blocked; of allocations, none. */
	struct cbt_hist duration;
	const struct stack *stack;
};

struct sample {
	int node; /* NO_NODE in ORIGIN_FOLDED */
	uint64_t count;
	const struct stack *stack;
};

/* A traced thread, or a culprit. An idle core has pid and tid 0. */
struct thread_info {
	int pid, tid, priority;
	const char *comm;
	const char *policy;   /* "SCHED_FIFO" */
	const char *affinity; /* "0-3"; traced threads only */
	int node;	      /* traced threads only: the root that it ran last */
};

enum span_kind {
	SPAN_CALL,
	SPAN_SYSCALL,
	SPAN_BLOCKED,
	SPAN_PREEMPTED,
	SPAN_WAKEUP,
	SPAN_FAULT,
	SPAN_IRQ,
	SPAN_KINDS,
};
extern const char *const span_kind_names[SPAN_KINDS];

/* An event on a recorded call's thread. It may have begun before started_at. */
struct span {
	enum span_kind kind;
	int64_t start_ns;
	uint64_t duration_ns;
	const char *name; /* the callback, "futex(WAIT)", "minor" or the interrupt */
	int node;	  /* SPAN_CALL; otherwise NO_NODE */
};

/* A function that a recorded call was sampled in, beside its share in calls on time. */
struct hot_spot {
	const struct stack *stack;
	uint64_t count;
	double usual_share; /* 0 to 1; negative when there are no samples to compare with */
};

/* The detail of a gap in which the thread was ready, and its culprit held the core. */
#define GAP_PREEMPTED "preempted"

/* A late call, a gap, or one of the slowest calls. */
struct call {
	int node, tid, cpu;
	int64_t start_ns; /* of the wake-up if there was one; for a gap, when the call was due */
	uint64_t duration_ns; /* from start_ns; the sum of breakdown */
	uint64_t deadline_ns; /* at the time */
	enum cause cause;
	uint64_t breakdown[CAUSE_COUNT];
	/* The longest episode of the cause: "futex(WAIT)", "major", "irq 24 (nvme0q1)". */
	const char *detail;
	int64_t episode_start_ns;
	uint64_t episode_ns;
	const struct stack *stack; /* ours, in that episode */
	bool has_culprit;	   /* who woke us, or held the CPU */
	struct thread_info culprit;
	const struct stack *culprit_stack;
	const char *woken_by; /* an interrupt, such as "timer", in place of a culprit */
	bool priority_inversion, throttled;
	uint64_t minor_faults, major_faults;
	VEC(struct hot_spot) hot_spots;
	VEC(struct span) spans; /* by start: this call and the few before it */
	bool spans_cut;		/* the earliest of this call's own are missing */
};

struct open_call {
	int node, tid;
	uint64_t age_ns;
	const char *waiting_in; /* the syscall, if it is in one */
	const struct stack *stack;
};

struct mark {
	int64_t at_ns;
	int tid; /* 0 for a line of output */
	const char *text;
};

struct loss {
	const char *reason; /* see docs/json.md */
	uint64_t count;
};

struct named_value {
	const char *name, *value;
};

/* A launched command, or a --then stage. */
struct stage {
	const char *command;
	int status; /* as a shell gives it; -1 while it runs or if it never started */
	VEC(struct named_value) values;
};

struct cbt_snapshot {
	enum origin origin;
	int pid;
	const char *comm;
	bool target_exited;
	int64_t started_at;	/* since the Unix epoch; 0 for unknown */
	int utc_offset_seconds; /* of the traced machine, for times of day */
	uint64_t elapsed_ns;
	unsigned audit;
	uint64_t sample_period_ns; /* the CPU time that one sample stands for; 0 for unknown */
	size_t keep_late;	   /* the limit on late_calls */
	VEC(struct process_info) processes;
	VEC(struct module_info) modules;
	VEC(struct node) nodes; /* a callback that never ran is a root with no calls */
	VEC(struct finding) findings;
	VEC(struct sample) samples;
	VEC(struct call) late_calls, slowest_calls; /* worst first; gaps are in late_calls */
	VEC(struct open_call) open_calls;
	VEC(struct mark) marks; /* the latest, by time */
	uint64_t mark_count;	/* all of them */
	VEC(struct thread_info) threads;
	VEC(struct named_value) machine; /* kernel, cpus, governor, rt_runtime_us, cbtrace... */
	VEC(struct loss) losses;
	VEC(const char *) warnings;
	VEC(struct stage) stages;

	int first_root, last_root; /* or NO_NODE; kept by snapshot_add_node */
	struct table texts, stacks;
	bool out_of_memory; /* set by the interning functions; whoever builds checks it once */
};

struct cbt_snapshot *snapshot_new(void);

/* NULL for NULL. */
const char *snapshot_text(struct cbt_snapshot *snapshot, const char *text);

/* Interns the frames' strings too. NULL for no frames. */
const struct stack *snapshot_stack(struct cbt_snapshot *snapshot, const struct stack_frame *frames,
				   size_t count, bool truncated);

/* Valid until the next node is added; NULL when out of memory. */
struct node *snapshot_add_node(struct cbt_snapshot *snapshot, int parent, enum node_kind kind,
			       const char *name, const char *module);

/* NULL for NO_NODE. */
const struct node *snapshot_node(const struct cbt_snapshot *snapshot, int id);
const struct node *snapshot_root_of(const struct cbt_snapshot *snapshot, int id);

/* Walks the children of the node with the id PARENT, or for NO_NODE the roots. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define CHILD_EACH(child, snapshot, parent)                                                        \
	for (const struct node *child = snapshot_first_child(snapshot, parent); child;             \
	     child = snapshot_node(snapshot, child->next_sibling))
/* NOLINTEND(bugprone-macro-parentheses) */
const struct node *snapshot_first_child(const struct cbt_snapshot *snapshot, int parent);

/* Unless the snapshot has that pid and comm already. A NULL name is the comm. */
void snapshot_add_process(struct cbt_snapshot *snapshot, int pid, const char *comm,
			  const char *name);

/* NULL if it is not among the traced processes. */
const struct process_info *snapshot_process(const struct cbt_snapshot *snapshot, int pid);

/* Adds to the count of REASON; a count of 0 adds nothing. */
void snapshot_add_loss(struct cbt_snapshot *snapshot, const char *reason, uint64_t count);

/* Unless the snapshot has that warning already. */
void snapshot_add_warning(struct cbt_snapshot *snapshot, const char *text);

/*
 * Joins findings and samples that have become alike, and puts every list in its order: findings,
 * samples and calls costliest first, keys by value, "other" rows last. Keeps keep_late late calls,
 * if that is set.
 */
void snapshot_normalise(struct cbt_snapshot *snapshot);

/* Order by content, with NULL first, so that no report depends on an address. */
int text_compare(const char *a, const char *b);
int stack_compare(const struct stack *a, const struct stack *b);

uint64_t snapshot_lost(const struct cbt_snapshot *snapshot);
uint64_t node_count(const struct node *node);
void node_free(struct node *node);
void call_free(struct call *call);

/* Whether each process has a root of its own with this name; functions are shared among them. */
bool node_is_per_process(const struct cbt_snapshot *snapshot, const struct node *node);

/* Adds CALLS to the node's group of that period. False when out of memory. */
bool node_add_period_group(struct node *node, const struct period_group *calls);

/* Its groups by period: a node without any has one, which holds all of its calls. */
size_t node_period_count(const struct node *node);
struct period_group node_period(const struct node *node, size_t index);

/* Adds FROM's counts and histograms, but no rows, series or periods. False when out of memory. */
bool node_add_counts(struct node *into, const struct node *from);

/* Joins bins until each is at least BIN_NS wide. */
void series_widen(struct series *series, uint64_t bin_ns);

/* Adds CALLS at AT_NS. False when out of memory. */
bool series_add(struct series *series, uint64_t at_ns, const struct series_bin *calls);

#endif
