#include "collect/build_calls.h"

#include "collect/chain/chance.h"
#include "model/meaning.h"

#include <sched.h>
#include <sys/param.h>
#include <unistd.h>

#define EARLIER_CALLS 3

_Static_assert(TRACER_CAUSE_WORK + TRACER_HOLD == TRACER_CAUSE_HOLD, "the causes are in one order");

/* With fewer than one call on time for so many late ones, their samples drown in the others'. */
#define FEW_ON_TIME 10

/* The samples of calls that still seemed to be on time. */
struct leaves {
	VEC(const struct total *) totals;
	struct table of_late_calls; /* those in the kept late calls: counts by node and leaf */
	uint16_t late_calls[MAX_NODES];
};

static int rank_of(const struct who *who)
{
	if (who->policy == SCHED_DEADLINE)
		return 100;
	return who->policy == SCHED_FIFO || who->policy == SCHED_RR ? who->priority : 0;
}

static bool episode_explains(const struct call_record *record)
{
	/* Otherwise it is the usual wait, and the thread spent the gap computing. */
	if (record->kind == CALL_GAP)
		return record->episode.ns >= record->timing.gap_ns / 2;
	/* A call under a root shares the root's episodes, and this one may be from before it. */
	return record->episode.ns && record->episode.start >= record->timing.start;
}

static void explain(struct builder *builder, const struct call_record *record, struct call *call)
{
	const struct episode *episode = &record->episode;

	if (!episode_explains(record))
		return;
	call->stack = builder_stack(builder, episode->stack);
	if (episode->part == PART_CPU)
		return;
	call->episode_start_ns = since_start(builder, episode->start);
	call->episode_ns = episode->ns;
	call->throttled = episode->throttled;
	if (episode->part == PART_BLOCKED && episode->what)
		call->detail = name_syscall(&builder->names, episode->what - 1, episode->detail);
	else if (episode->part == PART_PREEMPTED && record->kind == CALL_GAP)
		call->detail = snapshot_text(builder->snapshot, GAP_PREEMPTED);
	else if (episode->part == PART_FAULT)
		call->detail = snapshot_text(builder->snapshot, episode->what ? "major" : "minor");
	else if (episode->part == PART_IRQ)
		call->detail = name_irq(&builder->names, episode->what);
	call->woken_by = name_irq(&builder->names, episode->culprit.irq);
	call->has_culprit = episode->culprit.known;
	if (!call->has_culprit)
		return;
	call->culprit = name_thread(&builder->names, &episode->culprit);
	call->culprit_stack = builder_stack(builder, episode->culprit.stack);
	call->culprit_is_tracer = call->culprit.pid == getpid();
	/* A program waits for its own threads in a syscall. A sleep outside one is in our trap. */
	call->priority_inversion = call->cause == CAUSE_BLOCKED && episode->what &&
				   !call->culprit_is_tracer && !call_waited_for_tracer(call) &&
				   !episode->culprit.in_kernel &&
				   rank_of(&episode->culprit) < rank_of(&record->self);
}

static void add_span(struct builder *builder, const struct event *event, struct call *call)
{
	static const enum span_kind kinds[] = {
		[EVENT_CALL] = SPAN_CALL,	[EVENT_SYSCALL] = SPAN_SYSCALL,
		[EVENT_BLOCKED] = SPAN_BLOCKED, [EVENT_PREEMPTED] = SPAN_PREEMPTED,
		[EVENT_WAKEUP] = SPAN_WAKEUP,	[EVENT_FAULT] = SPAN_FAULT,
		[EVENT_IRQ] = SPAN_IRQ,
	};
	int node = event->kind == EVENT_CALL ? builder->node_ids[event->what % MAX_NODES] : NO_NODE;
	struct span *span;

	if (event->kind == EVENT_CALL && node == NO_NODE)
		return;
	span = NAMER_ADD(&builder->names, &call->spans);
	if (!span)
		return;
	*span = (struct span){ kinds[event->kind], since_start(builder, event->start), event->ns,
			       NULL, node };
	if (event->kind == EVENT_CALL)
		span->name = builder->snapshot->nodes.items[node].name;
	else if (event->kind == EVENT_SYSCALL)
		span->name = name_syscall(&builder->names, event->what, event->detail);
	else if (event->kind == EVENT_BLOCKED && event->what)
		span->name = name_syscall(&builder->names, event->what - 1, event->detail);
	else if (event->kind == EVENT_FAULT)
		span->name = snapshot_text(builder->snapshot, event->what ? "major" : "minor");
	else if (event->kind == EVENT_IRQ)
		span->name = name_irq(&builder->names, event->what);
}

static bool is_under(const struct builder *builder, uint32_t node, uint32_t ancestor)
{
	while (node != NONE && node != ancestor)
		node = builder->recording->nodes.items[node].entry.parent;
	return node == ancestor;
}

static bool is_own_sample(const struct call_record *record, const struct event *event)
{
	return event->kind == EVENT_SAMPLE && event->start >= record->timing.start && event->ns;
}

/* BPF counts a sample as one of a call on time until three quarters of the deadline have passed. */
static void count_early_samples(struct builder *builder, struct leaves *leaves,
				const struct call_record *record)
{
	const struct timing *timing = &record->timing;
	uint64_t until = timing->start + timing->parts[PART_WAKEUP] + timing->deadline * 3 / 4;

	leaves->late_calls[record->node]++;
	for (const struct event *event = record->events; event < record->events + MAX_EVENTS;
	     event++) {
		const uint32_t key[] = { record->node, event->ns };
		uint64_t *count;

		if (!is_own_sample(record, event) || event->start > until)
			continue;
		count = namer_check(&builder->names, table_get(&leaves->of_late_calls, key,
							       sizeof(key), sizeof(*count)));
		if (count)
			++*count;
	}
}

/* The share of the function LEAF among the samples of NODE's calls that were on time. */
static double usual_share(const struct builder *builder, const struct leaves *leaves, uint32_t node,
			  uint32_t leaf)
{
	const struct node *counts = &builder->snapshot->nodes.items[builder->node_ids[node]];
	/* The late calls that were kept stand for all of them. */
	double weight =
		leaves->late_calls[node] ? (double)counts->late / leaves->late_calls[node] : 0;
	double all = 0, there = 0;

	VEC_EACH(entry, &leaves->totals) {
		const struct tally_key *key = table_key(*entry);

		if (is_under(builder, key->node, node)) {
			all += (double)(*entry)->count;
			there += key->stack == leaf ? (double)(*entry)->count : 0;
		}
	}
	TABLE_EACH(const uint64_t, count, &leaves->of_late_calls) {
		const uint32_t *key = table_key(count);

		all -= key[0] == node ? weight * (double)*count : 0;
		there -= key[0] == node && key[1] == leaf ? weight * (double)*count : 0;
	}
	if (all < 1 || counts->duration.count <= counts->late + counts->late / FEW_ON_TIME)
		return -1;
	return MIN(MAX(there, 0) / all, 1);
}

static int compare_hot_spots(const void *a, const void *b)
{
	const struct hot_spot *one = a, *other = b;

	return one->count != other->count ? COMPARE(other->count, one->count)
					  : stack_compare(one->stack, other->stack);
}

/* One for each function that was sampled, with a whole stack if any of its samples has one. */
static void add_hot_spots(struct builder *builder, const struct leaves *leaves,
			  const struct call_record *record, struct call *call)
{
	bool counted[MAX_EVENTS] = { 0 };

	for (size_t first = 0; first < MAX_EVENTS; first++) {
		uint32_t leaf = record->events[first].ns, stack = leaf;
		struct hot_spot *spot;

		if (counted[first] || !is_own_sample(record, &record->events[first]))
			continue;
		spot = NAMER_ADD(&builder->names, &call->hot_spots);
		if (!spot)
			return;
		for (size_t i = first; i < MAX_EVENTS; i++) {
			if (!is_own_sample(record, &record->events[i]) ||
			    record->events[i].ns != leaf)
				continue;
			counted[i] = true;
			spot->count++;
			spot->spinning += record->events[i].detail;
			if (record->events[i].what)
				stack = record->events[i].what;
		}
		spot->stack = builder_stack(builder, stack);
		spot->usual_share = usual_share(builder, leaves, record->node, leaf);
	}
	VEC_SORT(&call->hot_spots, compare_hot_spots);
	if (call->cause == CAUSE_CPU && call->hot_spots.count &&
	    (!call->stack || call->hot_spots.items[0].stack->count > 1))
		call->stack = call->hot_spots.items[0].stack;
}

static int compare_spans(const void *a, const void *b)
{
	const struct span *one = a, *other = b;

	return one->start_ns != other->start_ns ? COMPARE(one->start_ns, other->start_ns)
						: COMPARE(other->duration_ns, one->duration_ns);
}

/* Events are logged as they end, so walking back meets a call before what happened in it. */
static void add_spans(struct builder *builder, const struct call_record *record, struct call *call)
{
	uint32_t count = record->next_event < MAX_EVENTS ? record->next_event : MAX_EVENTS,
		 calls = 0;

	call->spans_cut = record->next_event > MAX_EVENTS;
	for (uint32_t back = 1; back <= count; back++) {
		const struct event *event =
			&record->events[(record->next_event - back) % MAX_EVENTS];

		if (!event->kind || event->kind >= EVENT_SAMPLE)
			continue;
		if (event->start + event->ns <= record->timing.start)
			call->spans_cut = false;
		if (event->kind == EVENT_CALL && event->what == record->node &&
		    calls++ > EARLIER_CALLS)
			break;
		add_span(builder, event, call);
	}
	VEC_SORT(&call->spans, compare_spans);
}

static void fill_call(struct builder *builder, const struct call_record *record, struct call *call)
{
	const struct timing *timing = &record->timing;

	call->node = builder->node_ids[record->node];
	call->tid = (int)record->self.tid;
	call->cpu = (int)record->cpu;
	call->policy = name_thread(&builder->names, &record->self).policy;
	call->priority = record->self.priority;
	call->deadline_ns = timing->deadline;
	call->tracer_ns = timing->tracer;
	call->tracer_cause =
		timing->tracer ? TRACER_CAUSE_WORK + record->tracer_cause : TRACER_CAUSE_NONE;
	if (record->kind == CALL_GAP) {
		call->start_ns = since_start(builder, timing->gap_start);
		call->duration_ns = call->breakdown[CAUSE_GAP] = timing->gap_ns;
		call->cause = CAUSE_GAP;
	} else {
		call->start_ns = since_start(builder, timing->start);
		call->duration_ns = timing->ns;
		call->cause = timing->cause;
		call->minor_faults = timing->minor_faults;
		call->major_faults = timing->major_faults;
		for (int part = 0; part < PARTS; part++)
			call->breakdown[part] = timing->parts[part];
	}
	explain(builder, record, call);
	add_spans(builder, record, call);
}

static void add_calls(struct builder *builder, const struct leaves *leaves,
		      const call_list *records)
{
	struct cbt_snapshot *snapshot = builder->snapshot;

	VEC_EACH(kept, records) {
		const struct call_record *record = &kept->record;
		struct call *call;

		if (builder->node_ids[record->node] == NO_NODE)
			continue;
		call = record->kind == CALL_SLOW || record->kind == CALL_STRETCH
			       ? NAMER_ADD(&builder->names, &snapshot->slowest_calls)
			       : NAMER_ADD(&builder->names, &snapshot->late_calls);
		if (!call)
			return;
		fill_call(builder, record, call);
		build_chain(builder, &kept->chain, &call->chain);
		if (record->kind != CALL_GAP)
			add_hot_spots(builder, leaves, record, call);
	}
}

void build_calls(struct builder *builder)
{
	const struct accumulator *measured = builder->recording->measured;
	struct leaves leaves = { 0 };

	TABLE_EACH(const struct total, total, &measured->totals) {
		const struct tally_key *key = table_key(total);

		if (key->type == TALLY_LEAF && builder->node_ids[key->node] != NO_NODE)
			builder->snapshot->out_of_memory |= !VEC_APPEND(&leaves.totals, &total, 1);
	}
	VEC_EACH(kept, &measured->late)
		if (kept->record.kind == CALL_LATE)
			count_early_samples(builder, &leaves, &kept->record);
	add_calls(builder, &leaves, &measured->late);
	add_calls(builder, &leaves, &measured->slow);
	add_calls(builder, &leaves, &measured->stretches);
	drop_chance_links(builder->snapshot->late_calls.items, builder->snapshot->late_calls.count);
	drop_chance_links(builder->snapshot->slowest_calls.items,
			  builder->snapshot->slowest_calls.count);
	VEC_FREE(&leaves.totals);
	table_free(&leaves.of_late_calls);
}
