/*
 * Reading a snapshot. Everything returned lives until the snapshot is freed or changed. Lists are
 * walked by index until NULL. Text is printable UTF-8, or NULL when unknown; times are
 * nanoseconds. The names are those of the JSON report. A selector that this version of the
 * library does not know gives 0 or NULL.
 */
#ifndef CBTRACE_SNAPSHOT_H
#define CBTRACE_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cbt_snapshot;
struct cbt_node;
struct cbt_hist;
struct cbt_row;
struct cbt_finding;
struct cbt_call;
struct cbt_frame;

void cbt_snapshot_free(struct cbt_snapshot *snapshot);

int cbt_snapshot_pid(const struct cbt_snapshot *snapshot);
const char *cbt_snapshot_comm(const struct cbt_snapshot *snapshot);
uint64_t cbt_snapshot_elapsed_ns(const struct cbt_snapshot *snapshot);
const char *cbt_snapshot_warning(const struct cbt_snapshot *snapshot, size_t index);

/* Whether "syscalls", "faults", "alloc", "locks", "library" or "forbidden" was audited. */
bool cbt_snapshot_audited(const struct cbt_snapshot *snapshot, const char *audit);

/* All that was dropped; and one reason, with its share in COUNT. */
uint64_t cbt_snapshot_lost(const struct cbt_snapshot *snapshot);
const char *cbt_snapshot_loss(const struct cbt_snapshot *snapshot, size_t index, uint64_t *count);

/* The tree of callbacks. */

const struct cbt_node *cbt_snapshot_first_root(const struct cbt_snapshot *snapshot);
const struct cbt_node *cbt_node_first_child(const struct cbt_node *node);
const struct cbt_node *cbt_node_next_sibling(const struct cbt_node *node);
const struct cbt_node *cbt_node_parent(const struct cbt_node *node);
const char *cbt_node_name(const struct cbt_node *node);
const char *cbt_node_module(const struct cbt_node *node);

enum cbt_node_figure {
	CBT_NODE_COUNT,
	CBT_NODE_ABANDONED,
	CBT_NODE_UNTIMED,
	CBT_NODE_IN_FLIGHT,
	CBT_NODE_PERIOD_NS,
	CBT_NODE_DEADLINE_NS,
	CBT_NODE_LATE,
	CBT_NODE_GAPS,
	CBT_NODE_BYTES,
};
uint64_t cbt_node_figure(const struct cbt_node *node, enum cbt_node_figure figure);

/* Histograms. */

enum cbt_node_hist {
	CBT_HIST_DURATION,
	CBT_HIST_ONCPU,
	CBT_HIST_OFFCPU_COUNT,
	CBT_HIST_INTERVAL,
	CBT_HIST_WAKEUP,
};
const struct cbt_hist *cbt_node_hist(const struct cbt_node *node, enum cbt_node_hist which);

uint64_t cbt_hist_count(const struct cbt_hist *hist);
uint64_t cbt_hist_min(const struct cbt_hist *hist);
uint64_t cbt_hist_max(const struct cbt_hist *hist);
uint64_t cbt_hist_sum(const struct cbt_hist *hist);
uint64_t cbt_hist_percentile(const struct cbt_hist *hist, double percent);

/* Bins rise in value. False past the last. */
bool cbt_hist_bin(const struct cbt_hist *hist, size_t index, uint64_t *value, uint64_t *count);

/* A callback's calls by key and by client. */

const struct cbt_row *cbt_node_key_row(const struct cbt_node *node, size_t index);
const struct cbt_row *cbt_node_client_row(const struct cbt_node *node, size_t index);

/* False for the row that stands for all other values. A signed key is sign-extended. */
bool cbt_row_value(const struct cbt_row *row, uint64_t *value);
const char *cbt_row_label(const struct cbt_row *row);
uint64_t cbt_row_count(const struct cbt_row *row);
uint64_t cbt_row_bytes(const struct cbt_row *row);
const struct cbt_hist *cbt_row_duration(const struct cbt_row *row);

/* Findings, costliest first. */

const struct cbt_finding *cbt_snapshot_finding(const struct cbt_snapshot *snapshot, size_t index);
const struct cbt_node *cbt_finding_node(const struct cbt_snapshot *snapshot,
					const struct cbt_finding *finding);
const char *cbt_finding_kind(const struct cbt_finding *finding);
const char *cbt_finding_name(const struct cbt_finding *finding);
const char *cbt_finding_detail(const struct cbt_finding *finding);
const char *cbt_finding_scope(const struct cbt_finding *finding);
uint64_t cbt_finding_count(const struct cbt_finding *finding);
uint64_t cbt_finding_blocked(const struct cbt_finding *finding);
uint64_t cbt_finding_errors(const struct cbt_finding *finding);
const struct cbt_hist *cbt_finding_duration(const struct cbt_finding *finding);
const struct cbt_frame *cbt_finding_frame(const struct cbt_finding *finding, size_t index);

/* The late calls and gaps that were kept, and the slowest calls on time; worst first. */

const struct cbt_call *cbt_snapshot_late_call(const struct cbt_snapshot *snapshot, size_t index);
const struct cbt_call *cbt_snapshot_slowest_call(const struct cbt_snapshot *snapshot, size_t index);
const struct cbt_node *cbt_call_node(const struct cbt_snapshot *snapshot,
				     const struct cbt_call *call);
int cbt_call_tid(const struct cbt_call *call);
int64_t cbt_call_start_ns(const struct cbt_call *call);
uint64_t cbt_call_duration_ns(const struct cbt_call *call);
const char *cbt_call_cause(const struct cbt_call *call);
uint64_t cbt_call_breakdown_ns(const struct cbt_call *call, const char *cause);
bool cbt_call_priority_inversion(const struct cbt_call *call);
const struct cbt_frame *cbt_call_frame(const struct cbt_call *call, size_t index);

/* The name of the thread to blame, with its id in TID; NULL if there is none. */
const char *cbt_call_culprit(const struct cbt_call *call, int *tid);

/* Frames, innermost first. */

const char *cbt_frame_function(const struct cbt_frame *frame);
const char *cbt_frame_module(const struct cbt_frame *frame);
const char *cbt_frame_file(const struct cbt_frame *frame);
unsigned cbt_frame_line(const struct cbt_frame *frame);
uint64_t cbt_frame_address(const struct cbt_frame *frame);
bool cbt_frame_inlined(const struct cbt_frame *frame);

#ifdef __cplusplus
}
#endif
#endif
