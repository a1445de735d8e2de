#include "kernel/banks.h"

#include "base/clock.h"
#include "kernel/kernel.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define BATCH 64
#define WRITER_WAIT_NS (2 * SECOND)

static uint32_t streams_in_use(const struct kernel *kernel)
{
	uint64_t opened = LOAD(kernel->shared->streams.opened);

	return opened < MAX_STREAMS ? opened : MAX_STREAMS;
}

uint32_t kernel_switch_banks(struct kernel *kernel)
{
	struct banks *banks = &kernel->shared->banks;
	uint64_t deadline = now_ns() + WRITER_WAIT_NS;
	uint32_t bank = banks->current;

	/* One that ends after the switch may have its last calls in the other bank. */
	for (uint32_t i = 0; i < streams_in_use(kernel); i++)
		if (LOAD(kernel->shared->streams.entries[i].state) == STREAM_ENDED)
			STORE(kernel->shared->streams.entries[i].state, STREAM_DRAINING);
	STORE(banks->current, !bank);
	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
		for (unsigned tries = 0; LOAD(banks->writers[cpu].count) && now_ns() < deadline;
		     tries++)
			if (tries > 100)
				usleep(50);
	return bank;
}

static void empty_streams(struct kernel *kernel, uint32_t bank, const struct bank_reader *reader,
			  void *context)
{
	for (uint32_t i = 0; i < streams_in_use(kernel); i++) {
		struct stream *stream = &kernel->shared->streams.entries[i];
		struct stream_stats *stats = &kernel->stream_stats[bank * MAX_STREAMS + i];
		enum stream_state state = LOAD(stream->state);

		if (state == STREAM_FREE || (!stats->calls && state != STREAM_DRAINING))
			continue;
		reader->stream(context, i, stream, stats,
			       kernel->chunks + (size_t)bank * MAX_CHUNKS);
		memset(stats, 0, sizeof(*stats));
		if (state == STREAM_DRAINING) {
			stream->pace = (struct pace){ 0 };
			stream->clock = (struct stream_clock){ 0 };
			STORE(stream->state, STREAM_FREE);
		}
	}
}

static void empty_nodes(struct kernel *kernel, uint32_t bank, const struct bank_reader *reader,
			void *context)
{
	for (uint32_t id = 0; id < MAX_NODES && id < LOAD(kernel->shared->nodes.count); id++) {
		struct node_stats *stats = &kernel->node_stats[bank * MAX_NODES + id];

		if (!stats->touched)
			continue;
		reader->node(context, id, stats, kernel->chunks + (size_t)bank * MAX_CHUNKS);
		memset(stats, 0, sizeof(*stats));
	}
}

static void empty_tallies(int map, const struct bank_reader *reader, void *context)
{
	struct tally_key keys[BATCH];
	struct tally tallies[BATCH];
	uint64_t position = 0;
	int result = 0;

	for (bool first = true; !result; first = false) {
		uint32_t count = BATCH;

		result = bpf_map_lookup_and_delete_batch(map, first ? NULL : &position, &position,
							 keys, tallies, &count, NULL);
		if (result && result != -ENOENT)
			break;
		for (uint32_t i = 0; i < count; i++)
			reader->tally(context, &keys[i], &tallies[i]);
	}
}

void kernel_empty_bank(struct kernel *kernel, uint32_t bank, const struct bank_reader *reader,
		       void *context)
{
	struct banks *banks = &kernel->shared->banks;
	size_t chunks = banks->chunks_used[bank];

	empty_streams(kernel, bank, reader, context);
	empty_nodes(kernel, bank, reader, context);
	if (LOAD(banks->has_tallies[bank])) {
		STORE(banks->has_tallies[bank], false);
		empty_tallies(bank ? MAP_FD(kernel, tallies1) : MAP_FD(kernel, tallies0), reader,
			      context);
	}
	memset(kernel->chunks + (size_t)bank * MAX_CHUNKS, 0,
	       (chunks < MAX_CHUNKS ? chunks : MAX_CHUNKS) * sizeof(struct chunk));
	STORE(banks->chunks_used[bank], 0);
	STORE(banks->rows_used[bank], 0);
}

bool kernel_read_node(const struct kernel *kernel, uint32_t id, struct node_entry *entry)
{
	const struct node_table *nodes = &kernel->shared->nodes;

	if (id >= MAX_NODES || id >= LOAD(nodes->count))
		return false;
	*entry = LOAD(nodes->entries[id].ready) ? nodes->entries[id] : (struct node_entry){ 0 };
	return true;
}

uint64_t kernel_early_unmatched_end(const struct kernel *kernel)
{
	return LOAD(kernel->shared->nodes.early_unmatched_end);
}

void kernel_read_counters(const struct kernel *kernel, struct counters *counters)
{
	const struct counters *shared = &kernel->shared->counters;

	for (int kind = 0; kind < LOSS_KINDS; kind++)
		counters->lost[kind] = LOAD(shared->lost[kind]);
	counters->marks = LOAD(shared->marks);
	counters->events_withheld = LOAD(shared->events_withheld);
	counters->unpaired_syscalls = LOAD(shared->unpaired_syscalls);
}

static uint64_t skipped_runs(int program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	return program < 0 || bpf_obj_get_info_by_fd(program, &info, &size) ? 0
									    : info.recursion_misses;
}

uint64_t kernel_skipped_syscalls(const struct kernel *kernel)
{
	return skipped_runs(PROGRAM_FD(kernel, on_syscall_enter)) +
	       skipped_runs(PROGRAM_FD(kernel, on_syscall_exit));
}
