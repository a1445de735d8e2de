/* The public view of a snapshot: each opaque type is one of the model's structs. */
#include "model/snapshot.h"

#include <math.h>

#define ITEM(vec, index) ((index) < (vec)->count ? (const void *)&(vec)->items[index] : NULL)

static const struct node *node_of(const struct cbt_node *node)
{
	return (const void *)node;
}

static const struct row *row_of(const struct cbt_row *row)
{
	return (const void *)row;
}

static const struct finding *finding_of(const struct cbt_finding *finding)
{
	return (const void *)finding;
}

static const struct call *call_of(const struct cbt_call *call)
{
	return (const void *)call;
}

static const struct stack_frame *frame_of(const struct cbt_frame *frame)
{
	return (const void *)frame;
}

/* The nodes lie in one array, in order of id. */
static const struct cbt_node *relative(const struct cbt_node *node, int id)
{
	return id == NO_NODE ? NULL : (const void *)(node_of(node) - node_of(node)->id + id);
}

static const struct cbt_frame *frame_at(const struct stack *stack, size_t index)
{
	return stack && index < stack->count ? (const void *)&stack->frames[index] : NULL;
}

int cbt_snapshot_pid(const struct cbt_snapshot *snapshot)
{
	return snapshot->pid;
}

const char *cbt_snapshot_comm(const struct cbt_snapshot *snapshot)
{
	return snapshot->comm;
}

uint64_t cbt_snapshot_elapsed_ns(const struct cbt_snapshot *snapshot)
{
	return snapshot->elapsed_ns;
}

bool cbt_snapshot_audited(const struct cbt_snapshot *snapshot, const char *audit)
{
	for (int kind = 0; kind < FINDING_KINDS; kind++)
		if (!text_compare(audit_names[kind], audit))
			return snapshot->audit & 1U << kind;
	return false;
}

const char *cbt_snapshot_warning(const struct cbt_snapshot *snapshot, size_t index)
{
	return index < snapshot->warnings.count ? snapshot->warnings.items[index] : NULL;
}

uint64_t cbt_snapshot_lost(const struct cbt_snapshot *snapshot)
{
	return snapshot_lost(snapshot);
}

const char *cbt_snapshot_loss(const struct cbt_snapshot *snapshot, size_t index, uint64_t *count)
{
	const struct loss *loss = ITEM(&snapshot->losses, index);

	if (loss && count)
		*count = loss->count;
	return loss ? loss->reason : NULL;
}

const struct cbt_node *cbt_snapshot_first_root(const struct cbt_snapshot *snapshot)
{
	return (const void *)snapshot_first_child(snapshot, NO_NODE);
}

const struct cbt_node *cbt_node_first_child(const struct cbt_node *node)
{
	return relative(node, node_of(node)->first_child);
}

const struct cbt_node *cbt_node_next_sibling(const struct cbt_node *node)
{
	return relative(node, node_of(node)->next_sibling);
}

const struct cbt_node *cbt_node_parent(const struct cbt_node *node)
{
	return relative(node, node_of(node)->parent);
}

const char *cbt_node_name(const struct cbt_node *node)
{
	return node_of(node)->name;
}

const char *cbt_node_module(const struct cbt_node *node)
{
	return node_of(node)->module;
}

uint64_t cbt_node_figure(const struct cbt_node *node, enum cbt_node_figure figure)
{
	const struct node *inner = node_of(node);
	const uint64_t figures[] = {
		[CBT_NODE_COUNT] = node_count(inner),
		[CBT_NODE_ABANDONED] = inner->abandoned,
		[CBT_NODE_UNTIMED] = inner->untimed,
		[CBT_NODE_IN_FLIGHT] = inner->in_flight,
		[CBT_NODE_PERIOD_NS] = inner->period_ns,
		[CBT_NODE_DEADLINE_NS] = inner->deadline_ns,
		[CBT_NODE_LATE] = inner->late,
		[CBT_NODE_GAPS] = inner->gaps,
		[CBT_NODE_BYTES] = inner->bytes,
	};

	return (size_t)figure < ARRAY_LENGTH(figures) ? figures[figure] : 0;
}

const struct cbt_hist *cbt_node_hist(const struct cbt_node *node, enum cbt_node_hist which)
{
	const struct node *inner = node_of(node);
	const struct cbt_hist *hists[] = {
		[CBT_HIST_DURATION] = &inner->duration,
		[CBT_HIST_ONCPU] = &inner->oncpu,
		[CBT_HIST_OFFCPU_COUNT] = &inner->offcpu_count,
		[CBT_HIST_INTERVAL] = &inner->interval,
		[CBT_HIST_WAKEUP] = &inner->wakeup,
	};

	return (size_t)which <= CBT_HIST_WAKEUP ? hists[which] : NULL;
}

uint64_t cbt_hist_count(const struct cbt_hist *hist)
{
	return hist->count;
}

uint64_t cbt_hist_min(const struct cbt_hist *hist)
{
	return hist->min;
}

uint64_t cbt_hist_max(const struct cbt_hist *hist)
{
	return hist->max;
}

uint64_t cbt_hist_sum(const struct cbt_hist *hist)
{
	return hist->sum;
}

uint64_t cbt_hist_percentile(const struct cbt_hist *hist, double percent)
{
	return hist_percentile(hist, percent > 0 ? fmin(percent, 100) : 0);
}

bool cbt_hist_bin(const struct cbt_hist *hist, size_t index, uint64_t *value, uint64_t *count)
{
	const struct hist_bin *bin = ITEM(&hist->bins, index);

	if (bin) {
		*value = bin->value;
		*count = bin->count;
	}
	return bin;
}

const struct cbt_row *cbt_node_key_row(const struct cbt_node *node, size_t index)
{
	return ITEM(&node_of(node)->by_key, index);
}

const struct cbt_row *cbt_node_client_row(const struct cbt_node *node, size_t index)
{
	return ITEM(&node_of(node)->by_client, index);
}

bool cbt_row_value(const struct cbt_row *row, uint64_t *value)
{
	*value = row_of(row)->value;
	return !row_of(row)->other;
}

const char *cbt_row_label(const struct cbt_row *row)
{
	return row_of(row)->other ? "other" : row_of(row)->label;
}

uint64_t cbt_row_count(const struct cbt_row *row)
{
	return row_of(row)->count;
}

uint64_t cbt_row_bytes(const struct cbt_row *row)
{
	return row_of(row)->bytes;
}

const struct cbt_hist *cbt_row_duration(const struct cbt_row *row)
{
	return &row_of(row)->duration;
}

const struct cbt_finding *cbt_snapshot_finding(const struct cbt_snapshot *snapshot, size_t index)
{
	return ITEM(&snapshot->findings, index);
}

const struct cbt_node *cbt_finding_node(const struct cbt_snapshot *snapshot,
					const struct cbt_finding *finding)
{
	return (const void *)snapshot_node(snapshot, finding_of(finding)->node);
}

const char *cbt_finding_kind(const struct cbt_finding *finding)
{
	return finding_kind_names[finding_of(finding)->kind];
}

const char *cbt_finding_name(const struct cbt_finding *finding)
{
	return finding_of(finding)->name;
}

const char *cbt_finding_detail(const struct cbt_finding *finding)
{
	return finding_of(finding)->detail;
}

const char *cbt_finding_scope(const struct cbt_finding *finding)
{
	return scope_names[finding_of(finding)->scope];
}

uint64_t cbt_finding_count(const struct cbt_finding *finding)
{
	return finding_of(finding)->count;
}

uint64_t cbt_finding_blocked(const struct cbt_finding *finding)
{
	return finding_of(finding)->blocked;
}

uint64_t cbt_finding_errors(const struct cbt_finding *finding)
{
	return finding_of(finding)->errors;
}

const struct cbt_hist *cbt_finding_duration(const struct cbt_finding *finding)
{
	return &finding_of(finding)->duration;
}

const struct cbt_frame *cbt_finding_frame(const struct cbt_finding *finding, size_t index)
{
	return frame_at(finding_of(finding)->stack, index);
}

const struct cbt_call *cbt_snapshot_late_call(const struct cbt_snapshot *snapshot, size_t index)
{
	return ITEM(&snapshot->late_calls, index);
}

const struct cbt_call *cbt_snapshot_slowest_call(const struct cbt_snapshot *snapshot, size_t index)
{
	return ITEM(&snapshot->slowest_calls, index);
}

const struct cbt_node *cbt_call_node(const struct cbt_snapshot *snapshot,
				     const struct cbt_call *call)
{
	return (const void *)snapshot_node(snapshot, call_of(call)->node);
}

int cbt_call_tid(const struct cbt_call *call)
{
	return call_of(call)->tid;
}

int64_t cbt_call_start_ns(const struct cbt_call *call)
{
	return call_of(call)->start_ns;
}

uint64_t cbt_call_duration_ns(const struct cbt_call *call)
{
	return call_of(call)->duration_ns;
}

const char *cbt_call_cause(const struct cbt_call *call)
{
	return cause_names[call_of(call)->cause];
}

uint64_t cbt_call_breakdown_ns(const struct cbt_call *call, const char *cause)
{
	for (int i = 0; i < CAUSE_COUNT; i++)
		if (!text_compare(cause, cause_names[i]))
			return call_of(call)->breakdown[i];
	return 0;
}

bool cbt_call_priority_inversion(const struct cbt_call *call)
{
	return call_of(call)->priority_inversion;
}

const struct cbt_frame *cbt_call_frame(const struct cbt_call *call, size_t index)
{
	return frame_at(call_of(call)->stack, index);
}

const char *cbt_call_culprit(const struct cbt_call *call, int *tid)
{
	if (!call_of(call)->has_culprit)
		return NULL;
	if (tid)
		*tid = call_of(call)->culprit.tid;
	return call_of(call)->culprit.comm ?: "?";
}

const char *cbt_frame_function(const struct cbt_frame *frame)
{
	return frame_of(frame)->function;
}

const char *cbt_frame_module(const struct cbt_frame *frame)
{
	return frame_of(frame)->module;
}

const char *cbt_frame_file(const struct cbt_frame *frame)
{
	return frame_of(frame)->file;
}

unsigned cbt_frame_line(const struct cbt_frame *frame)
{
	return frame_of(frame)->line;
}

uint64_t cbt_frame_address(const struct cbt_frame *frame)
{
	return frame_of(frame)->address;
}

bool cbt_frame_inlined(const struct cbt_frame *frame)
{
	return frame_of(frame)->inlined;
}
