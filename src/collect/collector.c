#include "collect/collector.h"

#include "base/clock.h"
#include "binary/spin_loops.h"
#include "collect/incidents.h"

#include <string.h>

#define SILENT_PERIODS 4
#define SILENCE_MARGIN_NS (2ULL * SERIES_BIN_NS)
#define STOPPED_STREAM_NS (10 * SECOND)

struct collector {
	const struct plan *plan;
	const struct collector_callbacks *callbacks;
	void *context;

	struct results results;
	struct nodes nodes;
	struct paces paces;
	struct roster roster;
	struct chains chains;
	struct books books;
	VEC(struct site_facts) sites;
	VEC(struct open_call_facts) open_calls;
	struct counters counters; /* as last seen */
	uint64_t skips_explained;
	bool out_of_memory;
	struct stacks stacks;
};

static bool look_for_stop(struct collector *collector, int pid, int tid, uint64_t from, uint64_t to)
{
	enum incident_type type = collector->callbacks->read_stop(collector->context, pid, tid);
	const struct incident_record record = {
		{ .pid = pid, .tid = tid },
		{ .start = from, .end = to, .lost = to - from, .type = type }
	};

	if (type == INCIDENT_TYPES)
		return false;
	collector_add_incident(collector, &record);
	return true;
}

struct collector *collector_new(const struct plan *plan,
				const struct collector_callbacks *callbacks, void *context,
				struct moment now)
{
	struct collector *collector = calloc(1, sizeof(*collector));

	if (!collector)
		return NULL;
	collector->plan = plan;
	collector->callbacks = callbacks;
	collector->context = context;
	collector->chains = (struct chains){ .source = &callbacks->chains, .context = context };
	collector->books = (struct books){ plan->options->keep_late, &collector->chains,
					   .stacks = &collector->stacks, look_for_stop, collector };
	collector->paces = (struct paces){ plan, &collector->nodes.list, &collector->results,
					   &callbacks->paces, .context = context };
	collector->results.run = accumulator_new(plan->options->keep_late, now);
	if (collector->results.run && history_reserve(&collector->chains.history))
		return collector;
	collector_free(collector);
	return NULL;
}

void collector_free(struct collector *collector)
{
	if (!collector)
		return;
	accumulator_free(collector->results.run);
	accumulator_free(collector->results.window);
	paces_free(&collector->paces);
	nodes_free(&collector->nodes);
	roster_free(&collector->roster);
	books_free(&collector->books);
	chains_free(&collector->chains);
	stacks_free(&collector->stacks);
	VEC_FREE(&collector->sites);
	VEC_FREE(&collector->open_calls);
	free(collector);
}

struct stacks *collector_stacks(struct collector *collector)
{
	return &collector->stacks;
}

struct books *collector_books(struct collector *collector)
{
	return &collector->books;
}

struct roster *collector_roster(struct collector *collector)
{
	return &collector->roster;
}

const struct node_list *collector_nodes(const struct collector *collector)
{
	return &collector->nodes.list;
}

uint64_t collector_began_at(const struct collector *collector)
{
	return collector->results.run->began.monotonic;
}

bool collector_add_site(struct collector *collector, const struct site_facts *site)
{
	return VEC_APPEND(&collector->sites, site, 1);
}

const struct site_facts *collector_site(const struct collector *collector, uint32_t index)
{
	return &collector->sites.items[index];
}

/* 0 unless a scope shares the period of another root, and that has been declared. */
static uint64_t period_of_pacer(const struct collector *collector, const struct node_facts *node,
				const struct callback *callback)
{
	const char *pacer =
		callback->pacer_of_name ? callback->pacer_of_name(node->instance) : NULL;

	VEC_EACH(other, &collector->nodes.list)
		if (pacer && other->instance && other->entry.pid == node->entry.pid &&
		    other->period_source == PERIOD_DECLARED &&
		    !strncmp(other->instance, pacer, strlen(pacer)))
			return other->entry.pace.period;
	return 0;
}

void collector_update_node(struct collector *collector, uint32_t id, const struct node_entry *entry)
{
	const struct callback *callback = &collector->plan->callbacks.items[entry->callback];
	const struct node_facts *node;
	uint64_t period;

	if (!entry->ready)
		return;
	node = nodes_update(&collector->nodes, id, entry, callback);
	collector->out_of_memory |= !node;
	if (!node || !entry->infers_period || !node->instance || !callback->period_of_name)
		return;
	period = callback->period_of_name(node->instance)
			 ?: period_of_pacer(collector, node, callback);
	if (period)
		paces_declare(&collector->paces, id, period);
}

void collector_set_early_unmatched_end(struct collector *collector, uint64_t at)
{
	collector->nodes.list.early_unmatched_end = at;
}

void collector_name_instance(struct collector *collector, uint32_t pid, uint64_t instance,
			     const char *name, unsigned traits)
{
	nodes_name_instance(&collector->nodes, pid, instance, name, traits);
}

void collector_add_frames(struct collector *collector, const struct frame_count *count)
{
	RESULTS_EACH(results, &collector->results)
		if (results->running_since)
			accumulator_add_frames(results, count);
}

void collector_add_loss(struct collector *collector, enum loss_kind kind, uint64_t count)
{
	RESULTS_EACH(results, &collector->results)
		results->lost[kind] += count;
}

void collector_add_stream(struct collector *collector, uint32_t index, const struct stream *stream,
			  const struct stream_stats *stats, const struct chunk *chunks,
			  uint64_t now)
{
	struct node counts = { .shares.exact = true };
	uint64_t coarse = 0;

	collector->out_of_memory |=
		!counts_read_hist(&stats->intervals, chunks, &counts.interval, &coarse);
	collector_add_loss(collector, LOST_PRECISION, coarse);
	if (stats->calls)
		RESULTS_EACH(results, &collector->results)
			accumulator_add_counts(results, stream->node, &counts);
	paces_follow_stream(&collector->paces, index, stream, stats, &counts.interval, now);
	node_free(&counts);
}

uint64_t collector_add_node(struct collector *collector, uint32_t id,
			    const struct node_stats *stats, const struct chunk *chunks,
			    uint64_t now)
{
	struct node_facts *node = node_at(&collector->nodes.list, id);
	struct node counts = { 0 };
	struct series_bin calls;
	uint64_t coarse = 0;

	if (!node)
		return 0;
	node->last_call_at = now;
	collector->out_of_memory |= !counts_read_node(stats, chunks, &counts, &coarse);
	collector_add_loss(collector, LOST_PRECISION, coarse);
	node->calls += node_count(&counts);
	calls = (struct series_bin){ counts.duration.count, counts.duration.sum,
				     counts.duration.max, counts.late };
	RESULTS_EACH(results, &collector->results) {
		accumulator_add_counts(results, id, &counts);
		if (node->entry.parent == NONE && calls.count)
			accumulator_add_series(results, id, &calls, now);
	}
	node_free(&counts);
	return calls.count;
}

void collector_add_delay(struct collector *collector, const struct delay_record *delay)
{
	struct node counts = { .shares.exact = true };

	collector->out_of_memory |= !counts_read_delay(delay, &counts);
	RESULTS_EACH(results, &collector->results)
		accumulator_add_counts(results, delay->node, &counts);
	node_free(&counts);
}

static uint32_t leaf_at(struct collector *collector, uint32_t pid, uint64_t address)
{
	return stacks_leaf(&collector->stacks,
			   collector->callbacks->mappings_of(collector->context, (int)pid),
			   address);
}

static bool spins_at(struct collector *collector, uint32_t pid, uint64_t address)
{
	const struct mappings *mappings =
		collector->callbacks->mappings_of(collector->context, (int)pid);
	const struct mapping *mapping = mappings ? mapping_at(mappings, address) : NULL;

	return mapping && module_spins_at(mapping->module, address - mapping->bias);
}

void collector_add_tally(struct collector *collector, const struct tally_key *key,
			 const struct tally *tally)
{
	struct tally_key kept = *key;
	struct total total;

	collector->out_of_memory |= !counts_read_tally(tally, &total);
	if (key->stack != STACK_SPARED)
		kept.stack = stacks_resolve(&collector->stacks, key->stack);
	if (key->type == TALLY_LEAF) {
		kept = (struct tally_key){ .type = TALLY_LEAF,
					   .node = key->node,
					   .stack = leaf_at(collector, key->what, key->value) };
	} else if (key->type == TALLY_CLIENT) {
		total.closed = key->detail;
		kept.detail = 0;
	}
	RESULTS_EACH(results, &collector->results)
		accumulator_add_total(results, &kept, &total);
	hist_free(&total.duration);
}

void collector_set_counters(struct collector *collector, const struct counters *counters,
			    uint64_t skipped_syscalls)
{
	const struct counters *seen = &collector->counters;
	uint64_t unpaired = counters->unpaired_syscalls - seen->unpaired_syscalls;
	uint64_t unexplained = skipped_syscalls > collector->skips_explained
				       ? skipped_syscalls - collector->skips_explained
				       : 0;
	/*
	 * The newest kernels can preempt a syscall's program, and skip it on that CPU meanwhile.
	 * Most skips concern strangers, and seccomp too makes an exit without an entry: a loss
	 * takes both.
	 */
	uint64_t skipped = unpaired < unexplained ? unpaired : unexplained;

	collector->skips_explained += skipped;
	collector_add_loss(collector, LOST_SYSCALLS, skipped);
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		collector_add_loss(collector, kind, counters->lost[kind] - seen->lost[kind]);
	RESULTS_EACH(results, &collector->results) {
		results->mark_count += counters->marks - seen->marks;
		if (results->longest_stack_ns < counters->longest_stack_ns)
			results->longest_stack_ns = counters->longest_stack_ns;
	}
	collector->counters = *counters;
}

void collector_end_tick(struct collector *collector, uint64_t now)
{
	paces_end_tick(&collector->paces, now);
}

void collector_add_call(struct collector *collector, const struct call_record *record)
{
	struct call_record call = *record;
	struct kept_call kept;
	/* It may have been on its way while the period was being inferred. */
	uint64_t deadline = call.timing.deadline
				    ? 0
				    : paces_deadline(&collector->paces, call.node, call.self.tid);

	call.episode.stack = stacks_resolve(&collector->stacks, call.episode.stack);
	call.episode.culprit.stack = stacks_resolve(&collector->stacks, call.episode.culprit.stack);
	for (struct event *event = call.events; event < call.events + MAX_EVENTS; event++) {
		if (event->kind == EVENT_SAMPLE) {
			event->what = stacks_resolve(&collector->stacks, event->what);
			event->detail = spins_at(collector, call.self.pid, event->ns);
			event->ns = leaf_at(collector, call.self.pid, event->ns);
		}
	}
	collector->out_of_memory |=
		!chains_follow(&collector->chains, &collector->stacks, &call, &kept.chain);
	kept.record = call;
	if (paces_hold_gap(&collector->paces, &kept))
		return;
	RESULTS_EACH(results, &collector->results) {
		accumulator_add_call(results, &kept);
		if (deadline)
			accumulator_judge_again(results, call.node, call.self.tid, deadline);
	}
}

void collector_add_activity(struct collector *collector, const struct activity_record *record)
{
	RESULTS_EACH(results, &collector->results)
		results->out_of_memory |= !activity_add_counts(&results->activity, record);
}

void collector_add_absence(struct collector *collector, const struct absence_record *record)
{
	const struct absence *absence = &record->absence;
	const struct lost_time lost = { record->thread, record->who, absence->start,
					absence->start + absence->ns, .is_gap = true };
	struct kept_chain chain = { 0 };

	RESULTS_EACH(results, &collector->results) {
		if (!chain.raw.count && activity_wants_chain(&results->activity, record))
			results->out_of_memory |= !chains_follow_time(
				&collector->chains, &collector->stacks, &lost, &chain);
		results->out_of_memory |= !activity_add_absence(&results->activity, record, &chain);
	}
}

void collector_add_thread_sample(struct collector *collector,
				 const struct thread_sample_record *record)
{
	uint32_t leaf = leaf_at(collector, record->header.pid, record->address);

	RESULTS_EACH(results, &collector->results)
		results->out_of_memory |=
			!activity_add_sample(&results->activity, &record->header, leaf);
}

void collector_add_incident(struct collector *collector, const struct incident_record *record)
{
	RESULTS_EACH(results, &collector->results)
		accumulator_add_incident(results, &collector->books, record);
}

void collector_add_cut_short(struct collector *collector, const struct open_call_record *record)
{
	struct open_call_record call = *record;

	call.stack = stacks_resolve(&collector->stacks, call.stack);
	RESULTS_EACH(results, &collector->results)
		accumulator_add_cut_short(results, &call);
}

void collector_declare_period(struct collector *collector, const struct scope_period_record *record)
{
	for (uint32_t id = 0; id < collector->nodes.list.count; id++) {
		const struct node_facts *node = node_at(&collector->nodes.list, id);

		if (node && node->entry.parent == NONE && node->entry.pid == record->header.pid &&
		    node->entry.instance == record->instance &&
		    collector->plan->callbacks.items[node->entry.callback].kind == CALLBACK_SCOPE)
			paces_declare(&collector->paces, id, record->period);
	}
}

void collector_add_mark(struct collector *collector, uint64_t at, int tid, const char *text)
{
	RESULTS_EACH(results, &collector->results) {
		accumulator_add_mark(results, at, tid, text);
		results->mark_count += !tid;
	}
}

void collector_clear_open_calls(struct collector *collector)
{
	collector->open_calls.count = 0;
}

void collector_add_open_call(struct collector *collector, const struct open_call_record *record,
			     bool has_ended, const struct process_thread *holder)
{
	struct open_call_facts open = { *record, STILL_OPEN, *holder };

	if (record->node == NONE)
		return;
	if (has_ended)
		open.fate = record->may_leave_unseen ? WAS_UNTIMED : WAS_ABANDONED;
	else if (record->age_ns >= SECOND)
		look_for_stop(collector, (int)record->header.pid, (int)record->header.tid,
			      record->header.at - record->age_ns, record->header.at);
	open.call.stack = stacks_resolve(&collector->stacks, record->stack);
	collector->out_of_memory |= !VEC_APPEND(&collector->open_calls, &open, 1);
}

void collector_set_running(struct collector *collector, bool running, struct moment now)
{
	RESULTS_EACH(results, &collector->results) {
		accumulator_set_running(results, running, now);
		VEC_EACH(open, &collector->open_calls) {
			bool untimed = open->fate != WAS_ABANDONED;

			if (running)
				accumulator_add_counts(
					results, open->call.node,
					&(struct node){ .abandoned = !untimed,
							.untimed = untimed,
							.untimed_audited = untimed });
		}
	}
	collector_clear_open_calls(collector);
}

/* Running if the run is. */
static struct accumulator *start_afresh(struct collector *collector, struct moment now)
{
	struct accumulator *fresh = accumulator_new(collector->plan->options->keep_late, now);

	collector->out_of_memory |= !fresh;
	if (fresh)
		accumulator_set_running(fresh, collector->results.run->running_since, now);
	return fresh;
}

void collector_reset(struct collector *collector, struct moment now)
{
	struct accumulator *fresh = start_afresh(collector, now);

	if (!fresh)
		return;
	accumulator_free(collector->results.run);
	accumulator_free(collector->results.window);
	collector->results = (struct results){ .run = fresh };
	books_clear(&collector->books, BOOK_OF_WINDOW);
	books_clear(&collector->books, BOOK_OF_RUN);
	paces_forget_gaps(&collector->paces);
	collector_clear_open_calls(collector);
}

void collector_progress(const struct collector *collector, uint64_t now,
			struct cbt_progress *progress)
{
	const struct accumulator *run = collector->results.run;

	*progress = (struct cbt_progress){ .elapsed_ns = accumulator_elapsed(run, now) };
	for (uint32_t id = 0; id < collector->nodes.list.count; id++) {
		if (!run->nodes[id])
			continue;
		if (collector->nodes.list.items[id].entry.parent == NONE)
			progress->calls += node_count(&run->nodes[id]->counts);
		progress->late += run->nodes[id]->counts.late;
	}
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		progress->lost += run->lost[kind];
}

bool collector_cycle_fell_silent(const struct collector *collector, int pid, uint64_t now)
{
	VEC_EACH(node, &collector->nodes.list) {
		uint64_t silence = now - node->last_call_at;
		uint64_t period = node->latest_pace.period ?: node->entry.pace.period;

		if (node->last_call_at &&
		    ((int)node->entry.pid == pid || node->entry.spans_processes) &&
		    collector->plan->callbacks.items[node->entry.callback].kind == CALLBACK_CYCLE &&
		    silence > SILENCE_MARGIN_NS + period * SILENT_PERIODS &&
		    silence < STOPPED_STREAM_NS)
			return true;
	}
	return false;
}

static bool copy_facts(const struct collector *collector, struct recording *recording)
{
	recording->options = collector->plan->options;
	recording->nodes.early_unmatched_end = collector->nodes.list.early_unmatched_end;
	return VEC_APPEND_ALL(&recording->nodes, &collector->nodes.list) &&
	       VEC_APPEND_ALL(&recording->callbacks, &collector->plan->callbacks) &&
	       VEC_APPEND_ALL(&recording->backlogs, &collector->plan->backlogs) &&
	       VEC_APPEND_ALL(&recording->hangs, &collector->plan->hangs) &&
	       VEC_APPEND_ALL(&recording->live_signs, &collector->plan->live_signs) &&
	       VEC_APPEND_ALL(&recording->sites, &collector->sites) &&
	       VEC_APPEND_ALL(&recording->open_calls, &collector->open_calls) &&
	       VEC_APPEND_ALL(&recording->stacks, &collector->stacks.index) &&
	       VEC_APPEND_ALL(&recording->roster.processes, &collector->roster.processes) &&
	       VEC_APPEND_ALL(&recording->roster.threads, &collector->roster.threads) &&
	       recording_choose_nodes(recording, collector->plan, collector->results.run);
}

struct recording *collector_record(struct collector *collector, enum recording_span span,
				   struct moment now)
{
	struct recording *recording = calloc(1, sizeof(*recording));
	struct results *results = &collector->results;

	if (!recording)
		return NULL;
	recording->is_window = span == WINDOW;
	recording->measured = span != WHOLE_RUN && results->window ? results->window
								   : accumulator_copy(results->run);
	collector->out_of_memory |=
		!books_copy(&collector->books, span == WHOLE_RUN ? BOOK_OF_RUN : BOOK_OF_WINDOW,
			    &recording->books);
	if (span != WHOLE_RUN) {
		results->window = start_afresh(collector, now);
		books_clear(&collector->books, BOOK_OF_WINDOW);
	}
	if (recording->measured && !results->run->out_of_memory && !collector->out_of_memory &&
	    copy_facts(collector, recording)) {
		accumulator_set_running(recording->measured, false, now);
		return recording;
	}
	recording_free(recording);
	return NULL;
}
