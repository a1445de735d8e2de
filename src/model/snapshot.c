#include "model/snapshot.h"

#include "base/text.h"

#include <string.h>
#include <time.h>

const char *const cause_names[CAUSE_COUNT] = { "wakeup", "cpu", "blocked", "preempted",
					       "fault",	 "irq", "gap" };
const char *const finding_kind_names[FINDING_KINDS] = { "syscall", "fault",   "alloc",
							"lock",	   "library", "forbidden" };
const char *const audit_names[FINDING_KINDS] = { "syscalls", "faults",	"alloc",
						 "locks",    "library", "forbidden" };
const char *const scope_names[SCOPE_COUNT] = { "callback", "between", "framework" };
const char *const node_kind_names[NODE_KINDS] = { "function", "span",  "cycle",	 "thread",
						  "scope",    "stage", "syscall" };
const char *const incident_kind_names[INCIDENT_KINDS] = {
	"steal",     "timer_burst",  "late_tick",   "late_timer",	"idle_exit",
	"cpu_quota", "rt_limit",     "fair_server", "deadline_runtime", "stop",
	"debugger",  "freezer",	     "denormals",   "first_denormals",	"demotion",
	"kill",	     "rttime_limit", "cpu_limit",   "out_of_memory"
};
const char *const origin_names[ORIGIN_COUNT] = { "trace", "obs_csv", "folded", "obs_log" };
const char *const period_source_names[PERIOD_SOURCES] = { NULL, "given", "declared", "inferred" };
const char *const link_state_names[LINK_STATES] = { "running", "ready", "asleep" };
const char *const tracer_cause_names[TRACER_CAUSES] = { NULL,	"none", "work", "trap",
							"lock", "core", "hold" };
const char *const span_kind_names[SPAN_KINDS] = { "call",   "syscall", "blocked", "preempted",
						  "wakeup", "fault",   "irq" };

struct cbt_snapshot *snapshot_new(void)
{
	struct cbt_snapshot *snapshot = calloc(1, sizeof(*snapshot));

	if (snapshot)
		snapshot->first_root = snapshot->last_root = NO_NODE;
	return snapshot;
}

void call_free(struct call *call)
{
	VEC_FREE(&call->chain);
	VEC_FREE(&call->hot_spots);
	VEC_FREE(&call->spans);
}

void snapshot_free(struct cbt_snapshot *snapshot)
{
	if (!snapshot)
		return;
	VEC_EACH(node, &snapshot->nodes)
		node_free(node);
	VEC_EACH(finding, &snapshot->findings)
		hist_free(&finding->duration);
	VEC_EACH(call, &snapshot->late_calls)
		call_free(call);
	VEC_EACH(call, &snapshot->slowest_calls)
		call_free(call);
	VEC_EACH(thread, &snapshot->activity)
		thread_activity_free(thread);
	VEC_EACH(graph, &snapshot->graphs)
		graph_free(graph);
	VEC_EACH(glitch, &snapshot->glitches)
		glitch_free(glitch);
	VEC_EACH(pipeline, &snapshot->pipelines)
		pipeline_free(pipeline);
	VEC_EACH(stage, &snapshot->stages)
		VEC_FREE(&stage->values);
	free(snapshot->processes.items);
	free(snapshot->modules.items);
	free(snapshot->plugin_code.items);
	free(snapshot->nodes.items);
	free(snapshot->findings.items);
	free(snapshot->samples.items);
	free(snapshot->late_calls.items);
	free(snapshot->slowest_calls.items);
	free(snapshot->open_calls.items);
	free(snapshot->incidents.items);
	free(snapshot->marks.items);
	free(snapshot->threads.items);
	free(snapshot->activity.items);
	free(snapshot->graphs.items);
	free(snapshot->glitches.items);
	free(snapshot->pipelines.items);
	free(snapshot->machine.items);
	free(snapshot->losses.items);
	free(snapshot->warnings.items);
	free(snapshot->stages.items);
	table_free(&snapshot->texts);
	table_free(&snapshot->stacks);
	free(snapshot);
}

void snapshot_set_start(struct cbt_snapshot *snapshot, int64_t since_epoch_ns)
{
	time_t seconds = since_epoch_ns / 1000000000;
	struct tm local;

	snapshot->started_at = since_epoch_ns;
	snapshot->utc_offset_seconds = localtime_r(&seconds, &local) ? (int)local.tm_gmtoff : 0;
}

const char *snapshot_text(struct cbt_snapshot *snapshot, const char *text)
{
	size_t length;
	char *printable;
	void *entry;

	if (!text)
		return NULL;
	length = strlen(text);
	entry = table_find(&snapshot->texts, text, length);
	if (entry)
		return table_key(entry);
	printable = strdup(text);
	if (printable) {
		text_make_printable(printable);
		entry = table_get(&snapshot->texts, printable, length, 0);
		free(printable);
	}
	snapshot->out_of_memory |= !entry;
	return entry ? table_key(entry) : NULL;
}

/* Member by member, since the padding is part of the stack's key and must stay zero. */
static void intern_frame(struct cbt_snapshot *snapshot, struct stack_frame *to,
			 const struct stack_frame *from)
{
	to->function = snapshot_text(snapshot, from->function);
	to->module = snapshot_text(snapshot, from->module);
	to->file = snapshot_text(snapshot, from->file);
	to->offset = from->offset;
	to->address = from->address;
	to->line = from->line;
	to->inlined = from->inlined;
	to->returned = from->returned;
}

const struct stack *snapshot_stack(struct cbt_snapshot *snapshot, const struct stack_frame *frames,
				   size_t count, bool truncated)
{
	/* The key is the frames, and one byte more for a truncated stack. */
	size_t key_size = count * sizeof(*frames) + truncated;
	struct stack *stack = NULL;
	struct stack_frame *key;

	if (!count)
		return NULL;
	key = calloc(count + 1, sizeof(*key));
	if (key) {
		for (size_t i = 0; i < count; i++)
			intern_frame(snapshot, &key[i], &frames[i]);
		stack = table_get(&snapshot->stacks, key, key_size, sizeof(*stack));
		free(key);
	}
	if (stack)
		*stack = (struct stack){ table_key(stack), count, truncated };
	snapshot->out_of_memory |= !stack;
	return stack;
}

struct plugin snapshot_plugin(struct cbt_snapshot *snapshot, struct plugin plugin)
{
	return (struct plugin){ snapshot_text(snapshot, plugin.format),
				snapshot_text(snapshot, plugin.id),
				snapshot_text(snapshot, plugin.name), plugin.instance };
}

struct node *snapshot_add_node(struct cbt_snapshot *snapshot, int parent, enum node_kind kind,
			       const char *name, const char *module)
{
	struct node *node = VEC_ADD(&snapshot->nodes), *nodes = snapshot->nodes.items;
	int *first, *last;

	if (!node) {
		snapshot->out_of_memory = true;
		return NULL;
	}
	node->id = (int)(node - nodes);
	node->parent = parent;
	node->first_child = node->last_child = node->next_sibling = NO_NODE;
	node->kind = kind;
	node->name = snapshot_text(snapshot, name);
	node->module = snapshot_text(snapshot, module);
	first = parent == NO_NODE ? &snapshot->first_root : &nodes[parent].first_child;
	last = parent == NO_NODE ? &snapshot->last_root : &nodes[parent].last_child;
	*(*last == NO_NODE ? first : &nodes[*last].next_sibling) = node->id;
	*last = node->id;
	return node;
}

const struct node *snapshot_node(const struct cbt_snapshot *snapshot, int id)
{
	return id == NO_NODE ? NULL : &snapshot->nodes.items[id];
}

const struct node *snapshot_root_of(const struct cbt_snapshot *snapshot, int id)
{
	const struct node *node = snapshot_node(snapshot, id);

	while (node && node->parent != NO_NODE)
		node = snapshot_node(snapshot, node->parent);
	return node;
}

const struct node *snapshot_first_child(const struct cbt_snapshot *snapshot, int parent)
{
	const struct node *node = snapshot_node(snapshot, parent);

	return snapshot_node(snapshot, node ? node->first_child : snapshot->first_root);
}

bool node_is_per_process(const struct cbt_snapshot *snapshot, const struct node *node)
{
	return snapshot->origin == ORIGIN_TRACE && node->parent == NO_NODE &&
	       node->kind != NODE_FUNCTION && node->kind != NODE_SPAN && node->kind != NODE_SYSCALL;
}

void snapshot_add_process(struct cbt_snapshot *snapshot, int pid, const char *comm,
			  const char *name)
{
	struct process_info *added;

	comm = snapshot_text(snapshot, comm);
	VEC_EACH(process, &snapshot->processes)
		if (process->pid == pid && process->comm == comm)
			return;
	added = VEC_ADD(&snapshot->processes);
	if (added)
		*added = (struct process_info){ pid, comm, snapshot_text(snapshot, name) ?: comm };
	else
		snapshot->out_of_memory = true;
}

const struct process_info *snapshot_process(const struct cbt_snapshot *snapshot, int pid)
{
	VEC_EACH(process, &snapshot->processes)
		if (process->pid == pid)
			return process;
	return NULL;
}

void snapshot_add_loss(struct cbt_snapshot *snapshot, const char *reason, uint64_t count)
{
	struct loss *added;

	if (!count)
		return;
	reason = snapshot_text(snapshot, reason);
	VEC_EACH(loss, &snapshot->losses) {
		if (loss->reason == reason) {
			loss->count += count;
			return;
		}
	}
	added = reason ? VEC_ADD(&snapshot->losses) : NULL;
	if (added)
		*added = (struct loss){ reason, count };
	else
		snapshot->out_of_memory = true;
}

void snapshot_add_warning(struct cbt_snapshot *snapshot, const char *text)
{
	const char **added;

	text = snapshot_text(snapshot, text);
	VEC_EACH(warning, &snapshot->warnings)
		if (*warning == text)
			return;
	added = text ? VEC_ADD(&snapshot->warnings) : NULL;
	if (added)
		*added = text;
	else
		snapshot->out_of_memory = true;
}

uint64_t snapshot_lost(const struct cbt_snapshot *snapshot)
{
	uint64_t lost = 0;

	VEC_EACH(loss, &snapshot->losses)
		lost += loss->count;
	return lost;
}
