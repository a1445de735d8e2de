/* Switches BPF to its other bank and empties the one it has left. */
#include "trace/ledger.h"
#include "trace/stacks.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define BATCH 64
#define WRITER_WAIT_NS (2 * SECOND)

_Static_assert((int)PART_WAKEUP == (int)CAUSE_WAKEUP && (int)PARTS == (int)CAUSE_GAP,
	       "parts are causes");

void reset_ranking(struct ranking *ranking, uint32_t size)
{
	STORE(ranking->used, 0);
	STORE(ranking->lowest, 0);
	STORE(ranking->size, size);
	STORE(ranking->floor, 0);
}

/* Returns the bank that no program writes to any more. */
static uint32_t switch_banks(struct state *state)
{
	uint32_t bank = state->bank;
	uint64_t deadline = now_ns() + WRITER_WAIT_NS;

	STORE(state->bank, !bank);
	for (size_t cpu = 0; cpu < WRITER_COUNTERS; cpu++)
		for (unsigned tries = 0; LOAD(state->writers[cpu].count) && now_ns() < deadline;
		     tries++)
			if (tries > 100)
				usleep(50);
	return bank;
}

static uint64_t middle_of_bucket(unsigned octave, unsigned bucket)
{
	if (!octave)
		return bucket;
	return ((uint64_t)(CHUNK_BUCKETS + bucket) << (octave - 1)) + (1ULL << (octave - 1)) / 2;
}

static void add_extremes(struct cbt_hist *hist, uint64_t count, const struct extremes *extremes)
{
	hist_add_totals(hist, count, ~extremes->inverted_min, extremes->max, extremes->sum);
}

static bool read_fine_hist(struct cbt_trace *trace, const struct chunk *chunks,
			   const struct fine_hist *from, struct cbt_hist *hist)
{
	uint64_t count = from->spilled;
	bool enough_memory = true;

	for (unsigned octave = 0; octave < OCTAVES; octave++) {
		for (unsigned bucket = 0; from->chunks[octave] && bucket < CHUNK_BUCKETS;
		     bucket++) {
			uint32_t hits = chunks[from->chunks[octave] - 1].counts[bucket];

			count += hits;
			if (hits)
				enough_memory &=
					hist_add_bin(hist, middle_of_bucket(octave, bucket), hits);
		}
	}
	add_extremes(hist, count, &from->extremes);
	trace->lost[LOST_PRECISION] += from->spilled;
	return enough_memory &&
	       (!from->spilled || hist_add_bin(hist, hist->sum / count, from->spilled));
}

static bool read_counts(struct cbt_trace *trace, uint32_t bank, const struct node_stats *stats,
			struct node *counts)
{
	struct cbt_hist unbroken = { 0 };
	struct cbt_hist *hists[NODE_HISTS] = { &counts->duration,     &counts->oncpu,
					       &counts->offcpu_count, &counts->interval,
					       &counts->wakeup,	      &unbroken };
	const struct chunk *chunks = trace->kernel->chunks + (size_t)bank * MAX_CHUNKS;
	bool enough_memory = true;

	counts->abandoned = stats->abandoned;
	counts->untimed = stats->untimed;
	counts->untimed_audited = stats->untimed_audited;
	counts->gaps = stats->gaps;
	counts->migrations = stats->migrations;
	counts->blocked_ns = stats->blocked_ns;
	counts->bytes = stats->bytes;
	counts->shares = (struct period_shares){ true, stats->below_period, stats->under_band,
						 stats->over_band };
	for (int part = 0; part < PARTS; part++) {
		counts->late_by_cause[part] = stats->late[part];
		counts->late += stats->late[part];
	}
	for (int i = 0; i < NODE_HISTS; i++)
		enough_memory &= read_fine_hist(trace, chunks, &stats->hists[i], hists[i]);
	if (unbroken.count)
		enough_memory &= hist_merge(&counts->duration, &unbroken) &&
				 hist_merge(&counts->oncpu, &unbroken) &&
				 hist_record(&counts->offcpu_count, 0, unbroken.count);
	hist_free(&unbroken);
	return enough_memory;
}

static void count_exits(struct cbt_trace *trace, uint32_t id, struct exit_state *exit,
			uint64_t calls)
{
	exit->calls += calls;
	LEDGER_EACH(ledger, trace)
		if (exit->stage == EXIT_FAST && ledger->nodes[id])
			ledger->nodes[id]->fast_exits += calls;
}

static void drain_nodes(struct cbt_trace *trace, uint32_t bank)
{
	struct kernel *kernel = trace->kernel;
	uint32_t chunks = kernel->state->chunks_used[bank];

	for (uint32_t id = 0; id < OWN_NODE && id < LOAD(kernel->state->node_count); id++) {
		struct node_stats *stats = &kernel->node_stats[bank * MAX_NODES + id];
		const struct node_entry *entry = &kernel->state->nodes[id];
		struct node counts = { .parent = entry->parent == NONE ? NO_NODE
								       : (int)entry->parent };

		if (!stats->touched)
			continue;
		trace->out_of_memory |= !read_counts(trace, bank, stats, &counts);
		memset(stats, 0, sizeof(*stats));
		LEDGER_EACH(ledger, trace)
			trace->out_of_memory |= !ledger_add_node(ledger, id, &counts);
		if (entry->callback < MAX_CALLBACKS)
			count_exits(trace, id, &trace->exits[entry->callback],
				    counts.duration.count);
		periods_follow(trace, id, &counts);
		node_free(&counts);
	}
	memset(kernel->chunks + (size_t)bank * MAX_CHUNKS, 0,
	       (chunks < MAX_CHUNKS ? chunks : MAX_CHUNKS) * sizeof(struct chunk));
	STORE(kernel->state->chunks_used[bank], 0);
}

static bool read_log2_hist(const struct tally *tally, struct cbt_hist *hist)
{
	uint64_t count = 0;

	for (unsigned row = 0; row < LOG2_ROWS; row++) {
		count += tally->rows[row];
		if (!hist_add_bin(hist, row < 2 ? row : 3ULL << (row - 2), tally->rows[row]))
			return false;
	}
	add_extremes(hist, count, &tally->extremes);
	return true;
}

static void add_tally(struct cbt_trace *trace, struct tally_key key, const struct tally *tally)
{
	struct total total = {
		.count = tally->count,
		.blocked = tally->blocked,
		.errors = tally->errors,
		.blocked_ns = tally->blocked_ns,
		.bytes = tally->bytes,
	};

	if (key.node >= OWN_NODE)
		return;
	key.stack = stacks_resolve(trace, key.stack);
	if (key.type == TALLY_LEAF) {
		key = (struct tally_key){ .type = TALLY_LEAF,
					  .node = key.node,
					  .stack = stacks_leaf(trace, (pid_t)key.what, key.value) };
	} else if (key.type == TALLY_CLIENT) {
		total.closed = key.detail;
		key.detail = 0;
	} else if (key.type == TALLY_ALLOC || key.type == TALLY_LOCK) {
		trace->sites.items[key.what].audited_calls += tally->count;
	}
	trace->out_of_memory |= !read_log2_hist(tally, &total.duration);
	LEDGER_EACH(ledger, trace)
		trace->out_of_memory |= !ledger_add_total(ledger, &key, &total);
	hist_free(&total.duration);
}

static void drain_tallies(struct cbt_trace *trace, uint32_t bank)
{
	struct tally_key keys[BATCH];
	struct tally tallies[BATCH];
	uint64_t position = 0;
	int result = 0;

	for (bool first = true; !result; first = false) {
		uint32_t count = BATCH;

		result = bpf_map_lookup_and_delete_batch(trace->kernel->maps.tallies[bank],
							 first ? NULL : &position, &position, keys,
							 tallies, &count, NULL);
		if (result && result != -ENOENT)
			break;
		for (uint32_t i = 0; i < count; i++)
			add_tally(trace, keys[i], &tallies[i]);
	}
	STORE(trace->kernel->state->rows_used[bank], 0);
}

/* How much a counter that only grows has grown since it was SEEN. */
static uint64_t growth(uint64_t counter, uint64_t *seen)
{
	uint64_t before = *seen;

	*seen = counter;
	return counter - before;
}

/*
 * The newest kernels can preempt a syscall's program, and skip it on that CPU until it goes on.
 * Most skips concern strangers, and seccomp too makes an exit without an entry: a loss takes both.
 */
static void count_skipped_syscalls(struct cbt_trace *trace)
{
	uint64_t lost =
		growth(LOAD(trace->kernel->state->unpaired_syscalls), &trace->unpaired_syscalls);

	trace->skipped_syscalls = kernel_skipped_runs(trace->kernel, "on_syscall_enter") +
				  kernel_skipped_runs(trace->kernel, "on_syscall_exit");
	if (trace->skips_explained + lost > trace->skipped_syscalls)
		lost = trace->skipped_syscalls > trace->skips_explained
			       ? trace->skipped_syscalls - trace->skips_explained
			       : 0;
	trace->skips_explained += lost;
	trace->lost[LOST_SYSCALLS] += lost;
}

static void drain_counters(struct cbt_trace *trace)
{
	struct state *state = trace->kernel->state;
	uint64_t marks = growth(LOAD(state->marks), &trace->kernel_marks);

	for (int kind = 0; kind < LOSS_KINDS; kind++) {
		uint64_t lost = trace->lost[kind] +
				growth(LOAD(state->lost[kind]), &trace->kernel_lost[kind]);

		trace->lost[kind] = 0;
		LEDGER_EACH(ledger, trace)
			ledger->lost[kind] += lost;
	}
	LEDGER_EACH(ledger, trace)
		ledger->mark_count += marks;
}

void drain(struct cbt_trace *trace)
{
	uint32_t bank = switch_banks(trace->kernel->state);

	/* The bank may name tickets whose copies are still in the ring. */
	records_consume(trace);
	drain_nodes(trace, bank);
	drain_tallies(trace, bank);
	count_skipped_syscalls(trace);
	drain_counters(trace);
}
