#include "clocks/find.h"

#include "base/clock.h"
#include "base/table.h"
#include "binary/module.h"
#include "clocks/readers.h"
#include "process/regions.h"

#include <string.h>

#define PAST_STACK_BYTES 4096 /* below the stack pointer: the frames of its latest calls */
#define LIVE_STACK_BYTES 32768
#define MOST_OBJECTS 2048
#define MOST_CLOCKS 16
#define MOST_DETOURS 3
#define UNSIZED_OBJECT_BYTES 256
#define MOST_SHARED_REGIONS 512

/* Nearest to the application first. A server's own clock comes before that of its card. */
static const struct clock_reader *const readers[] = {
	&clock_of_sdl,	&clock_of_jack,		&clock_of_pipewire,	&clock_of_pulse_sink,
	&clock_of_alsa, &clock_of_pulse_simple, &clock_of_pulse_stream,
};

#define READERS ARRAY_LENGTH(readers)

struct lead {
	uint64_t address;
	unsigned depth; /* how many pointers lead to it from the stack */
};

struct search {
	const struct process *process;
	struct process_thread thread;
	struct regions regions;
	unsigned mapped, on_stack, was_on_stack; /* a bit for each reader */

	/* By how many objects that are no library's lie on the way. */
	VEC(struct lead) leads[MOST_DETOURS + 1];
	struct table seen;
	struct clock_list found[READERS];
	bool has_own;
};

static unsigned readers_of(const struct mapping *code)
{
	unsigned bits = 0;

	for (size_t i = 0; code && !code->gone && i < READERS; i++)
		if (!strncmp(module_name(code->module), readers[i]->library,
			     strlen(readers[i]->library)))
			bits |= 1U << i;
	return bits;
}

static void copy_object(struct object *object, const struct process *process, uint64_t address,
			uint64_t size)
{
	object->process = process;
	object->address = address;
	object->size = process_read(process, address, object->bytes,
				    size < OBJECT_BYTES ? size : OBJECT_BYTES);
	object->read_at = now_ns();
}

static bool runs_stream(const struct search *search, size_t index, unsigned depth)
{
	const struct clock_reader *reader = readers[index];

	if (reader->handle_depth)
		return (search->on_stack | search->was_on_stack) >> index & 1 &&
		       depth <= reader->handle_depth;
	return search->on_stack >> index & 1 &&
	       (!reader->runs_on || reader->runs_on(search->process, &search->thread));
}

static void try_reader(struct search *search, size_t index, const struct object *object,
		       unsigned depth)
{
	struct clock clock = { .reader = readers[index], .address = object->address };

	if (!(search->mapped >> index & 1) || search->found[index].count == MOST_CLOCKS ||
	    !clock.reader->read(object, &clock))
		return;
	clock.stated_period = clock.period;
	clock.is_own = runs_stream(search, index, depth);
	search->has_own |= clock.is_own && !clock.reader->has_backend;
	VEC_APPEND(&search->found[index], &clock, 1);
}

static void search_shared_files(struct search *search)
{
	struct object object;
	size_t tried = 0;

	VEC_EACH(region, &search->regions)
		for (size_t i = 0; i < READERS; i++) {
			const char *file = readers[i]->shared_file;

			if (!file || strncmp(region->name, file, strlen(file)) != 0 ||
			    tried++ >= MOST_SHARED_REGIONS)
				continue;
			copy_object(&object, search->process, region->start,
				    region->end - region->start);
			try_reader(search, i, &object, 0);
		}
}

static void add_lead(struct search *search, struct lead lead, unsigned detours)
{
	const struct region *region =
		lead.address % 8 ? NULL : region_at(&search->regions, lead.address);

	if (region && !region->is_shared && detours <= MOST_DETOURS)
		VEC_APPEND(&search->leads[detours], &lead, 1);
}

static void read_stack(struct search *search, uint64_t sp)
{
	const struct region *stack = region_at(&search->regions, sp);
	uint64_t words[(PAST_STACK_BYTES + LIVE_STACK_BYTES) / 8], start, end;
	size_t count;

	if (!stack || stack->is_shared)
		return;
	sp &= ~UINT64_C(7);
	start = sp - stack->start > PAST_STACK_BYTES ? sp - PAST_STACK_BYTES : stack->start;
	end = stack->end - sp > LIVE_STACK_BYTES ? sp + LIVE_STACK_BYTES : stack->end;
	count = process_read(search->process, start, words, end - start) / 8;
	for (size_t i = 0; i < count; i++) {
		unsigned bits = readers_of(process_mapping_at(search->process, words[i]));

		if (start + i * 8 < sp)
			search->was_on_stack |= bits;
		else
			search->on_stack |= bits;
		if (words[i] < start || words[i] >= end)
			add_lead(search, (struct lead){ words[i], 1 }, 0);
	}
}

/* glibc's malloc keeps a block's size just before it. */
static size_t size_of(const struct search *search, uint64_t address, const struct region *region)
{
	uint64_t header = 0, size;

	if (address % 16 == 0 && address > region->start)
		process_read(search->process, address - 8, &header, sizeof(header));
	size = header & ~UINT64_C(7);
	return size >= 32 && size % 16 == 0 && size <= region->end - address ? size - 8
									     : UNSIZED_OBJECT_BYTES;
}

/* An object that points at a library's code is the library's, and leads on to its stream. */
static void visit(struct search *search, struct lead lead, unsigned detours)
{
	const struct region *region = region_at(&search->regions, lead.address);
	size_t size = size_of(search, lead.address, region);
	struct object object;
	unsigned owners = 0;

	copy_object(&object, search->process, lead.address, region->end - lead.address);
	for (size_t i = 0; i < READERS; i++)
		if (!readers[i]->shared_file)
			try_reader(search, i, &object, lead.depth);
	size = size < object.size ? size : object.size;
	for (size_t at = 0; at < size && !owners; at += 8) {
		const struct mapping *code =
			process_mapping_at(search->process, OBJECT_U64(&object, at));

		owners =
			code && (readers_of(code) || strstr(module_name(code->module), "libpulse"));
	}
	for (size_t at = 0; at < size; at += 8)
		add_lead(search, (struct lead){ OBJECT_U64(&object, at), lead.depth + 1 },
			 detours + !owners);
}

static void search_heap(struct search *search)
{
	for (unsigned detours = 0; detours <= MOST_DETOURS && !search->has_own; detours++)
		for (size_t i = 0;
		     i < search->leads[detours].count && search->seen.count < MOST_OBJECTS; i++) {
			struct lead lead = search->leads[detours].items[i];

			if (!table_find(&search->seen, &lead.address, sizeof(lead.address)) &&
			    table_get(&search->seen, &lead.address, sizeof(lead.address), 1))
				visit(search, lead, detours);
		}
}

static void take_buffer_of(struct clock *clock, const struct clock *backend)
{
	uint64_t silence = clock->period + backend->longest_silence - backend->period;

	if (backend->deadline > clock->deadline)
		clock->deadline = backend->deadline;
	if (silence > clock->longest_silence)
		clock->longest_silence = silence;
	clock->backend_silence = clock->period + backend->period / 2;
	if (backend->longest_silence > clock->backend_silence)
		clock->backend_silence = backend->longest_silence;
}

static struct clock_list gather(struct search *search)
{
	struct clock_list list = { 0 };

	for (size_t i = 0; i < READERS; i++) {
		VEC_APPEND_ALL(&list, &search->found[i]);
		VEC_FREE(&search->found[i]);
	}
	VEC_EACH(clock, &list)
		if (clock->reader->has_backend && clock + 1 < list.items + list.count &&
		    !clock[1].reader->has_backend)
			take_buffer_of(clock, clock + 1);
	return list;
}

struct clock_list clocks_find(const struct process *process, pid_t tid, uint64_t sp)
{
	struct search search = { .process = process };
	bool uses_heap = false;

	VEC_EACH(code, &process->mappings)
		search.mapped |= readers_of(code);
	if (!search.mapped || !process_read_thread(process, tid, &search.thread))
		return (struct clock_list){ 0 };
	search.regions = process_list_regions(process);
	read_stack(&search, sp);
	search_shared_files(&search);
	for (size_t i = 0; i < READERS; i++)
		uses_heap |= search.mapped >> i & 1 && !readers[i]->shared_file;
	if (uses_heap)
		search_heap(&search);
	for (unsigned detours = 0; detours <= MOST_DETOURS; detours++)
		VEC_FREE(&search.leads[detours]);
	table_free(&search.seen);
	VEC_FREE(&search.regions);
	return gather(&search);
}

bool clock_refresh(const struct process *process, struct clock *clock)
{
	struct clock fresh = { .reader = clock->reader,
			       .address = clock->address,
			       .is_own = clock->is_own };
	struct object object;

	copy_object(&object, process, clock->address, OBJECT_BYTES);
	if (!fresh.reader->read(&object, &fresh))
		return false;
	fresh.stated_period = fresh.period;
	if (fresh.reader->has_backend && fresh.period == clock->stated_period)
		return true;
	*clock = fresh;
	return true;
}
