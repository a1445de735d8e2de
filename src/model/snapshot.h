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
#include "model/activity.h"
#include "model/graph.h"
#include "model/incident.h"
#include "model/node.h"
#include "model/normalise.h"
#include "model/pipeline.h"

#include <cbtrace/snapshot.h>

#define TREE_MAX_DEPTH 256
#define TREE_MAX_NODES 250000
#define STACK_MAX_FRAMES 65536
/* Files are held to these, so that no report overflows when it adds a few figures up. */
#define FIGURE_MAX (1ULL << 62)
#define TIME_MAX (1ULL << 60)

enum audit {
	AUDIT_SYSCALLS = 1,
	AUDIT_FAULTS = 2,
	AUDIT_ALLOC = 4,
	AUDIT_LOCKS = 8,
	AUDIT_LIBRARY = 16,
	AUDIT_FORBIDDEN = 32, /* functions were forbidden, and all of them found */
};

/* What --audit all turns on. */
#define AUDIT_ALL (AUDIT_SYSCALLS | AUDIT_FAULTS | AUDIT_ALLOC | AUDIT_LOCKS)
#define AUDIT_REALTIME (AUDIT_SYSCALLS | AUDIT_ALLOC | AUDIT_LOCKS | AUDIT_LIBRARY)

enum finding_kind {
	FINDING_SYSCALL,
	FINDING_FAULT,
	FINDING_ALLOC,
	FINDING_LOCK,
	FINDING_LIBRARY,
	FINDING_FORBIDDEN,
	FINDING_KINDS
};
enum finding_scope {
	SCOPE_CALLBACK,
	SCOPE_BETWEEN,
	SCOPE_FRAMEWORK,
	SCOPE_COUNT
};

/* What a snapshot was made from, and so which of its figures exist. */
enum origin {
	ORIGIN_TRACE,
	ORIGIN_OBS_CSV, /* durations and intervals only */
	ORIGIN_FOLDED,	/* samples only */
	ORIGIN_OBS_LOG, /* the nodes' logged figures only, which no format but text can hold */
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

/* Code that only one plug-in, or the plug-ins of one file, can have run. */
struct plugin_code {
	const char *module;
	uint64_t start, size; /* a process function; both 0 for the whole module */
	struct plugin
		plugin; /* with no instance; a file of several has the file's name, and no id */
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

struct finding {
	enum finding_kind kind;
	enum finding_scope scope;
	const char *name, *detail;
	const char *inside; /* the audited function that did it, which is a finding too; or NULL */
	int node;	    /* the innermost callback; for SCOPE_BETWEEN, the root that ran last */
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
	uint64_t spinning;  /* of the count, in a loop that only another thread can end */
};

enum link_state {
	LINK_RUNNING,
	LINK_READY,  /* the next link held its core */
	LINK_ASLEEP, /* the next link woke it */
	LINK_STATES
};
extern const char *const link_state_names[LINK_STATES];

#define KERNEL_MODULE "[kernel]"

/* One thread of a chain of waits, during the time that the link before it waited for it. */
struct wait_link {
	struct thread_info thread;
	bool kernel_thread, is_tracer;
	int inherited_priority;	  /* what a lock had lent it, or 0 */
	enum link_state state;	  /* the one that the chain follows, and the rest is about */
	uint64_t ns[LINK_STATES]; /* its time in each */
	uint64_t worked_ns;	  /* on a CPU since it last woke, before the wait too */
	uint64_t timeouts;	  /* how often it woke by itself, only to wait again */
	bool was_asked;		  /* the link before had woken it, in this call */
	bool was_inferred;    /* the link before polled, and went on just as this one ended a job */
	const char *detail;   /* the syscall that it was in */
	const char *woken_by; /* an interrupt, in place of a next link */
	uint64_t samples, kernel_samples; /* all, and those that fell in the kernel */
	const struct stack *stack, *kernel_stack;
	const struct stack *wake_stack; /* where it woke the link before */
};

/* The detail of a gap in which the thread was ready, and its culprit held the core. */
#define GAP_PREEMPTED "preempted"

/* How cbtrace took most of a call's tracer_ns. */
enum tracer_cause_kind {
	TRACER_CAUSE_UNRECORDED, /* in an older file */
	TRACER_CAUSE_NONE,
	TRACER_CAUSE_WORK,
	TRACER_CAUSE_TRAP,
	TRACER_CAUSE_LOCK,
	TRACER_CAUSE_CORE,
	TRACER_CAUSE_HOLD,
	TRACER_CAUSES,
};
extern const char *const tracer_cause_names[TRACER_CAUSES];

/* A late call, a gap, or one of the slowest calls. */
struct call {
	int node, tid, cpu;
	int priority;
	const char *policy; /* its thread's at its end; NULL in older files */
	int64_t start_ns;   /* of the wake-up if there was one; for a gap, when the call was due */
	uint64_t duration_ns; /* from start_ns; the sum of breakdown */
	uint64_t deadline_ns; /* at the time */
	enum cause cause;
	uint64_t breakdown[CAUSE_COUNT];
	uint64_t tracer_ns; /* how much of the breakdown was measured to be our doing */
	enum tracer_cause_kind tracer_cause;
	bool culprit_is_tracer;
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
	wait_chain chain; /* or empty */
	VEC(struct hot_spot) hot_spots;
	VEC(struct span) spans; /* by start: this call and the few before it */
	bool spans_cut;		/* the earliest of this call's own are missing */
};

struct open_call {
	int node, tid;
	uint64_t age_ns;
	const char *waiting_in; /* the syscall, if it is in one */
	const struct stack *stack;
	int holder_tid; /* of the mutex at the end of its wait; 0 if unknown */
	const char *holder_comm;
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
	bool whole_machine;	/* it has no target */
	int64_t started_at;	/* since the Unix epoch; 0 for unknown */
	int utc_offset_seconds; /* of the traced machine, for times of day */
	uint64_t elapsed_ns;
	unsigned audit;
	bool passive;		   /* no uprobe was placed */
	uint64_t sample_period_ns; /* the CPU time that one sample stands for; 0 for unknown */
	uint64_t longest_stack_ns; /* the longest that taking one stack held a thread up */
	size_t keep_late;	   /* the limit on late_calls */
	VEC(struct process_info) processes;
	VEC(struct module_info) modules;
	VEC(struct plugin_code) plugin_code;
	VEC(struct node) nodes; /* a callback that never ran is a root with no calls */
	VEC(struct finding) findings;
	VEC(struct sample) samples;
	VEC(struct call) late_calls, slowest_calls; /* worst first; gaps are in late_calls */
	VEC(struct open_call) open_calls;
	VEC(struct incident) incidents; /* those that met a recorded call, and the rare kinds */
	VEC(struct mark) marks;		/* the latest, by time */
	uint64_t mark_count;		/* all of them */
	VEC(struct thread_info) threads;
	VEC(struct thread_activity) activity;
	VEC(struct graph) graphs;
	VEC(struct glitch) glitches; /* the worst of the graphs', worst first */
	VEC(struct pipeline) pipelines;
	VEC(struct named_value) machine; /* kernel, cpus, governor, rt_runtime_us, cbtrace... */
	VEC(struct loss) losses;
	VEC(const char *) warnings;
	VEC(struct stage) stages;

	int first_root, last_root; /* or NO_NODE; kept by snapshot_add_node */
	struct table texts, stacks;
	bool out_of_memory; /* set by the interning functions; whoever builds checks it once */
};

struct cbt_snapshot *snapshot_new(void);
void snapshot_free(struct cbt_snapshot *snapshot); /* it may be NULL */

/* Sets started_at, and this machine's offset from UTC at that time. */
void snapshot_set_start(struct cbt_snapshot *snapshot, int64_t since_epoch_ns);

/* NULL for NULL. */
const char *snapshot_text(struct cbt_snapshot *snapshot, const char *text);

/* With its strings interned. */
struct plugin snapshot_plugin(struct cbt_snapshot *snapshot, struct plugin plugin);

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

uint64_t snapshot_lost(const struct cbt_snapshot *snapshot);
void call_free(struct call *call);

/* Whether each process has a root of its own with this name; functions are shared among them. */
bool node_is_per_process(const struct cbt_snapshot *snapshot, const struct node *node);

#endif
