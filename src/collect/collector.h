/*
 * Records and counters go in, and a recording comes out, which build.h turns into a snapshot. It
 * is all plain data: nothing here reads a clock or touches the kernel.
 */
#ifndef COLLECT_COLLECTOR_H
#define COLLECT_COLLECTOR_H

#include "collect/paces.h"
#include "collect/recording.h"

struct collector;

/* What the collector needs of the world outside. */
struct collector_callbacks {
	struct pace_listener paces;
	/* Of a traced process; NULL if it is gone. */
	const struct mappings *(*mappings_of)(void *context, int pid);
	struct chain_source chains;
	/* A stop sends no record until it ends. INCIDENT_TYPES if the thread is in none. */
	enum incident_type (*read_stop)(void *context, int pid, int tid);
};

/* Paused. PLAN and CALLBACKS must outlive it. NULL when out of memory. */
struct collector *collector_new(const struct plan *plan,
				const struct collector_callbacks *callbacks, void *context,
				struct moment now);
void collector_free(struct collector *collector);

struct stacks *collector_stacks(struct collector *collector);
struct books *collector_books(struct collector *collector);
struct roster *collector_roster(struct collector *collector);
const struct node_list *collector_nodes(const struct collector *collector);
uint64_t collector_began_at(const struct collector *collector);

/* ---- what has been set up ---- */

/* In the order of their indexes. False when out of memory. */
bool collector_add_site(struct collector *collector, const struct site_facts *site);
const struct site_facts *collector_site(const struct collector *collector, uint32_t index);

/* Before any counts that name the node. */
void collector_update_node(struct collector *collector, uint32_t id,
			   const struct node_entry *entry);
void collector_set_early_unmatched_end(struct collector *collector, uint64_t at);
void collector_name_instance(struct collector *collector, uint32_t pid, uint64_t instance,
			     const char *name, unsigned traits);

/* ---- counters: each holds what is new since the last time, up to NOW ---- */

void collector_add_stream(struct collector *collector, uint32_t index, const struct stream *stream,
			  const struct stream_stats *stats, const struct chunk *chunks,
			  uint64_t now);
/* Returns how many calls were timed. */
uint64_t collector_add_node(struct collector *collector, uint32_t id,
			    const struct node_stats *stats, const struct chunk *chunks,
			    uint64_t now);
void collector_add_delay(struct collector *collector, const struct delay_record *delay);
void collector_add_tally(struct collector *collector, const struct tally_key *key,
			 const struct tally *tally);
/* It counts only while the collector is running. */
void collector_add_frames(struct collector *collector, const struct frame_count *count);
void collector_add_loss(struct collector *collector, enum loss_kind kind, uint64_t count);

/* These are totals since BPF was loaded. */
void collector_set_counters(struct collector *collector, const struct counters *counters,
			    uint64_t skipped_syscalls);

/* After all the counts of a bank. */
void collector_end_tick(struct collector *collector, uint64_t now);

/* ---- records ---- */

void collector_add_call(struct collector *collector, const struct call_record *record);
void collector_add_activity(struct collector *collector, const struct activity_record *record);
void collector_add_absence(struct collector *collector, const struct absence_record *record);
void collector_add_thread_sample(struct collector *collector,
				 const struct thread_sample_record *record);
void collector_add_incident(struct collector *collector, const struct incident_record *record);
void collector_add_cut_short(struct collector *collector, const struct open_call_record *record);
void collector_declare_period(struct collector *collector,
			      const struct scope_period_record *record);
/* TID is 0 for a mark of the caller's, which BPF has not counted. */
void collector_add_mark(struct collector *collector, uint64_t at, int tid, const char *text);

/* ---- results ---- */

/* The calls that are open now, in place of the last such list. */
void collector_clear_open_calls(struct collector *collector);
void collector_add_open_call(struct collector *collector, const struct open_call_record *record,
			     bool has_ended, const struct process_thread *holder);

/* On resuming, the calls that were open at the pause count as untimed: we did not see them end. */
void collector_set_running(struct collector *collector, bool running, struct moment now);
void collector_reset(struct collector *collector, struct moment now);

void collector_progress(const struct collector *collector, uint64_t now,
			struct cbt_progress *progress);

/* True if a cycle of this process has just stopped coming: its thread may wait elsewhere now. */
bool collector_cycle_fell_silent(const struct collector *collector, int pid, uint64_t now);

enum recording_span {
	WHOLE_RUN,
	WINDOW, /* since the last one; this begins the next */
	LAST_WINDOW
};

/* NULL when out of memory, now or at any time before. */
struct recording *collector_record(struct collector *collector, enum recording_span span,
				   struct moment now);

#endif
