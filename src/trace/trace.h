/*
 * A running trace, as the files of this folder share it. One lock guards all of it; the pump
 * thread holds that lock except while it sleeps.
 */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include "discover/discovery.h"
#include "model/snapshot.h"
#include "plan/check.h"
#include "process/host.h"
#include "trace/arch.h"
#include "trace/kernel.h"
#include "trace/links.h"

#include <cbtrace/trace.h>

#define MILLISECOND 1000000ULL
#define SECOND 1000000000ULL
#define TICKS_PER_SECOND 10
#define TICK_NS (SECOND / TICKS_PER_SECOND)

/* A traced process. */
struct target {
	struct process *process;
	struct discovery *discovery;
	uint32_t tgid, generation; /* the kernel's id, and the count of its execs */
	bool code_changed, exited, has_failed_probes;
	bool ran_unprobed; /* it has new code, and was not held for us to probe that */
	bool tied_to_main_thread, main_thread_left, dropped_probes;
	unsigned ticks_since_exit;
	uint64_t code_size;
	VEC(struct probe_link) links;
	uint8_t attached[MAX_SITES / 8];
};

/* Where a function's exit is caught: see fast_exit.c. */
struct exit_state {
	enum {
		EXIT_SLOW,
		EXIT_LEARNING,
		EXIT_MOVING,
		EXIT_FAST,
		EXIT_STAYS_SLOW
	} stage;
	unsigned ticks, moves;
	uint64_t calls, idle_hits; /* calls: since the last tick */
};

/* What our programs add to each thing, in nanoseconds: see calibrate.c. */
struct costs {
	uint64_t call, uretprobe_call, audited_call; /* with probes that the kernel emulates */
	uint64_t step;				     /* more for each that it does not */
	uint64_t cycle, syscall, fault;
	uint64_t stack; /* more for a finding with TYPICAL_FRAMES */
	uint64_t bare_syscall, bare_fault;
	bool calibrated;
};

#define TYPICAL_FRAMES 16
#define OWN_STEPS (TYPICAL_FRAMES + 1) /* the last of BPF's steps, and of its sites */
#define OWN_SITES 2

struct cbt_trace {
	struct cbt_options *options;
	unsigned flags;
	struct plan *plan;
	struct plan_needs needs;
	struct module_set *modules;
	struct kernel *kernel;
	char description[1024];

	pthread_mutex_t lock;
	pthread_t pump;
	bool pumping, stopped, out_of_memory;
	int exit_fd, stop_fd;
	struct ring_buffer *ring;
	uint64_t ticks;
	uint32_t thread_changes_seen;
	unsigned records_left; /* before the ring's reader gives up the lock */
	struct closer closer;
	VEC(int) hooks;

	VEC(struct target *) targets; /* the first is the one we were given, and stays */
	VEC(struct held_thread) held;
	pid_t guardian;
	int guardian_fd;

	size_t callbacks_applied, probes_applied, notes_applied;
	VEC(struct placed_site) sites;
	bool sites_changed;
	const struct key_scheme *schemes[MAX_SCHEMES];
	struct exit_state exits[MAX_CALLBACKS];
	VEC(struct cover) covers;
	struct handover *handover;
	struct watcher *watcher;
	struct stacks *stacks;
	struct costs costs;

	struct node_state *nodes[MAX_NODES];
	struct table scope_names, thread_infos;
	VEC(struct open_frame) unfinished; /* cut short by a process's end, or by ours */
	VEC(char *) warnings;
	uint64_t lost[LOSS_KINDS]; /* counted here since the last drain */
	uint64_t kernel_lost[LOSS_KINDS], kernel_marks, events_withheld;
	uint64_t unpaired_syscalls, skipped_syscalls, skips_explained;
	struct ledger *total, *window; /* no window until one is asked for */
};

uint64_t now_ns(void);

/* ---- notices.c ---- */

void trace_notice(struct cbt_trace *trace, enum cbt_notice_kind kind, const char *format, ...)
	PRINTF_LIKE(3, 4);
void trace_log(void *trace, const char *text);

/* ---- hooks.c ---- */

int hooks_attach(struct cbt_trace *trace, struct cbt_error *error);
void hooks_detach(struct cbt_trace *trace);

/* ---- calibrate.c ---- */

void calibrate_before_hooks(struct cbt_trace *trace);
/* Fills in trace->costs, once, if the trace is running. For the pump, with the lock. */
void calibrate(struct cbt_trace *trace);

/* ---- targets.c ---- */

struct target *targets_add(struct cbt_trace *trace, pid_t pid, uint32_t tgid,
			   struct cbt_error *error);
/* False once the kernel would place no new probe in one of them. */
bool targets_accept_probes(const struct cbt_trace *trace);
struct target *targets_find(const struct cbt_trace *trace, pid_t pid);
void targets_on_code(struct cbt_trace *trace, const struct note *note);
void targets_on_exit(struct cbt_trace *trace, const struct note *note);
void targets_on_main_exit(struct cbt_trace *trace, const struct note *note);
/* Rereads the mappings if they have changed. */
void target_catch_up(struct cbt_trace *trace, struct target *target);
void targets_tick(struct cbt_trace *trace);
void targets_free(struct cbt_trace *trace);

/* ---- hold.c ---- */

struct held_thread {
	pid_t pid, tid;
	uint32_t slot; /* in state->held */
	uint64_t since;
	bool awaited, ready, released;
};

int hold_begin(struct cbt_trace *trace, struct cbt_error *error);
void hold_remember(struct cbt_trace *trace, const struct note *note);
void hold_release(struct cbt_trace *trace);
void hold_end(struct cbt_trace *trace);

/* ---- apply.c ---- */

void apply_notes(struct cbt_trace *trace);
/* Puts into effect whatever the plan has gained. */
int apply_plan(struct cbt_trace *trace, struct cbt_error *error);
/* The same during a run, where a failure is a warning and a loss. */
bool targets_want_watch(const struct cbt_trace *trace);
void apply_plan_or_warn(struct cbt_trace *trace);
uint64_t deadline_for(const struct callback *callback, uint64_t period);

/* ---- uprobes.c ---- */

/* A place to probe, in every target that maps the module. Its index is that in BPF's sites. */
struct placed_site {
	struct module *module;
	uint64_t address, offset, semaphore_offset;
	enum role role;
	int callback, probe; /* in the plan, or -1 */
	bool wanted, on_return, stepped;
	uint64_t audited_calls; /* since the last tick */
};

struct probe_link {
	int link;
	bool stale;
	uint32_t *sites;
	size_t count;
};

/* Returns the index, or -1. */
int uprobes_add(struct cbt_trace *trace, const struct placed_site *place, const struct site *site,
		struct cbt_error *error);
void uprobes_want(struct cbt_trace *trace, size_t index, bool wanted);
/* Attaches the wanted sites, and only then removes the others. */
int uprobes_sync(struct cbt_trace *trace, struct cbt_error *error);
void uprobes_detach(struct cbt_trace *trace, struct target *target);
bool uprobes_attached(const struct target *target, size_t index);
uint64_t uprobes_idle_hits(const struct cbt_trace *trace, uint32_t index);

/* ---- landings.c, fast_exit.c ---- */

/* A caller's return site, probed for a callback. */
struct cover {
	struct module *module;
	uint64_t return_address;
	int callback, site;
	bool published;
};

void landings_cover_known_callers(struct cbt_trace *trace, int index);
void landings_uncover(struct cbt_trace *trace, int callback);
void landings_on_caller(struct cbt_trace *trace, const struct note *note);
/* Tells BPF of the covers whose probes are attached. */
void landings_publish(struct cbt_trace *trace);
/* Has BPF report a target's callers again, after its code has changed. */
void landings_forget(struct cbt_trace *trace, const struct target *target);

void fast_exit_tick(struct cbt_trace *trace);
/* Brings a callback's ret probes back. */
void fast_exit_undo(struct cbt_trace *trace, int callback);

/* ---- handover.c ---- */

bool handover_allowed(const struct cbt_trace *trace);
void handover_tick(struct cbt_trace *trace);
void handover_undo(struct cbt_trace *trace);
void handover_free(struct cbt_trace *trace);

/* ---- watcher.c ---- */

/* Watches the first target until the plan has what it wants, or gives up. */
int watcher_first_look(struct cbt_trace *trace, struct cbt_error *error);
const struct watch *watcher_look(struct cbt_trace *trace, uint64_t ns);
void watcher_on_wait(struct cbt_trace *trace, const struct note *note);
void watcher_tick(struct cbt_trace *trace);
void watcher_free(struct cbt_trace *trace);

/* ---- records.c, pump.c, start.c ---- */

int records_open(struct cbt_trace *trace, struct cbt_error *error);
void records_close(struct cbt_trace *trace);
/* Handles what is in the ring, acts on it, and lets held processes go on. */
void records_consume(struct cbt_trace *trace);
/* Consumes until DEADLINE, for a caller that is not the pump. */
void records_consume_until(struct cbt_trace *trace, uint64_t deadline);

int pump_start(struct cbt_trace *trace, struct cbt_error *error);
/* Called without the lock. */
void pump_stop(struct cbt_trace *trace);

/* Loaded and hooked, but with no probe placed and nothing measured. */
struct cbt_trace *trace_open(const struct cbt_options *options, pid_t pid, unsigned flags,
			     struct cbt_error *error);

/* ---- open_frames.c ---- */

struct open_frame {
	uint32_t node, tid, stack;
	uint32_t syscall; /* plus one; 0 for none */
	uint16_t detail;
	enum {
		STILL_OPEN,
		WAS_ABANDONED,
		WAS_UNTIMED
	} fate;
	uint64_t age_ns;
};

/* Calls VISIT for each thread that BPF knows; TID is the kernel's id. */
void threads_each(struct cbt_trace *trace,
		  void (*visit)(void *context, uint32_t tid, const struct thread *thread),
		  void *context);
/* Appends to trace->unfinished the open frames of all threads, or of TGID's if that is not 0. */
void open_frames_collect(struct cbt_trace *trace, uint32_t tgid);

#endif
