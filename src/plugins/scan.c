#include "plugins/scan.h"

#include "base/clock.h"
#include "plugins/vst3.h"
#include "process/pages.h"

#include <sys/param.h>
#include <unistd.h>

#define WORD sizeof(uint64_t)
#define CHUNK_BYTES (64 << 10)
#define MAX_DATA_BYTES (64 << 20)
#define MAX_FOLLOWED 4096

struct pass {
	struct scan *scan;
	struct memory memory;
	const struct loaded_file *only; /* whose data this is */
	size_t followed;
};

void scan_free(struct scan *scan)
{
	VEC_FREE(&scan->files);
	VEC_FREE(&scan->regions);
}

void scan_restart(struct scan *scan)
{
	scan_free(scan);
	scan->regions = process_list_regions(scan->process);
	scan->reached = 0;
}

static bool is_in_own_data(const struct loaded_file *loaded, uint64_t address)
{
	uint64_t start, size;

	for (size_t i = 0; module_data_segment(loaded->file->module, i, &start, &size); i++)
		if (address - loaded->bias - start < size)
			return true;
	return false;
}

static bool try_table(struct pass *pass, const struct loaded_file *loaded,
		      enum plugin_format format, uint64_t address)
{
	const struct scan_listener *listener = &pass->scan->listener;
	struct plugin_table table;

	if (!(loaded->file->formats & 1U << format) ||
	    !plugin_table_read(&pass->memory, format, address, &table) ||
	    table.process[0] < loaded->start || table.process[0] >= loaded->end ||
	    !plugin_file_admits(loaded->file, &table))
		return false;
	if (format == PLUGIN_VST3 &&
	    !(is_in_own_data(loaded, address) ? vst3_has_processor_type(&pass->memory, address)
					      : vst3_has_processor_length(&pass->memory, address)))
		return false;
	listener->on_table(listener->context, loaded, address, &table);
	return true;
}

/* Descriptors that are built at load are on the heap, singly or as an array. */
static void follow(struct pass *pass, uint64_t pointer)
{
	const struct region *region = region_at(&pass->scan->regions, pointer);

	if (!region || region->is_shared || is_in_own_data(pass->only, pointer) ||
	    pass->followed++ >= MAX_FOLLOWED)
		return;
	for (enum plugin_format format = 0; format < PLUGIN_FORMATS; format++) {
		unsigned size = plugin_formats[format].descriptor_size;

		for (uint64_t at = pointer; size && pass->followed < MAX_FOLLOWED &&
					    try_table(pass, pass->only, format, at);
		     at += size)
			pass->followed++;
	}
}

static int compare_code(const void *address, const void *item)
{
	const struct loaded_file *loaded = item;
	uint64_t at = *(const uint64_t *)address;

	return at < loaded->start ? -1 : at >= loaded->end;
}

static void visit(struct pass *pass, uint64_t address, uint64_t word)
{
	const struct scan *scan = pass->scan;
	const struct loaded_file *loaded =
		bsearch(&word, pass->only ?: scan->files.items, pass->only ? 1 : scan->files.count,
			sizeof(*loaded), compare_code);

	for (enum plugin_format format = 0; loaded && format < PLUGIN_FORMATS; format++)
		try_table(pass, loaded, format, address - plugin_formats[format].slots[0]);
	if (loaded || word % WORD)
		return;
	if (pass->only)
		follow(pass, word);
	else if (scan->listener.on_pointer)
		scan->listener.on_pointer(scan->listener.context, &pass->memory, address, word);
}

static void visit_words(struct pass *pass, uint64_t address, const uint64_t *words, size_t bytes)
{
	for (size_t i = 0; i < bytes / WORD; i++)
		if (words[i] && !(words[i] >> 48))
			visit(pass, address + i * WORD, words[i]);
}

/* Reading a page that was never touched, or is swapped out, would bring it in. */
static uint64_t scan_resident(struct pass *pass, uint64_t start, uint64_t end, uint64_t deadline)
{
	const struct process *process = pass->scan->process;
	int pages = process_open_pages(process);
	uint64_t words[CHUNK_BYTES / WORD];

	for (start &= ~(WORD - 1); start < end && now_ns() < deadline;) {
		bool resident;
		uint64_t stop = pages_find_run(pages, start, end, CHUNK_BYTES, &resident);

		if (resident)
			visit_words(pass, start, words,
				    process_read(process, start, words, stop - start));
		start = stop;
	}
	if (pages >= 0)
		close(pages);
	return start;
}

void scan_data(struct scan *scan, const struct loaded_file *loaded)
{
	struct pass pass = { scan, { scan->process, .regions = &scan->regions }, .only = loaded };
	uint64_t start, size;

	for (size_t i = 0; module_data_segment(loaded->file->module, i, &start, &size); i++)
		scan_resident(&pass, loaded->bias + start,
			      loaded->bias + start + MIN(size, MAX_DATA_BYTES), UINT64_MAX);
}

void scan_image(struct scan *scan, struct plugin_file *file, const struct image *image)
{
	const struct loaded_file loaded = { file, 1, UINT64_MAX, 0 };
	struct pass pass = { scan, { .image = image }, .only = &loaded };
	uint64_t words[CHUNK_BYTES / WORD], start, size, room = MAX_DATA_BYTES;

	for (size_t i = 0; module_data_segment(file->module, i, &start, &size); i++) {
		size_t got;

		for (start = roundup(start, WORD);
		     room >= sizeof(words) &&
		     (got = image_read(image, start, words, sizeof(words)));
		     start += got, room -= got)
			visit_words(&pass, start, words, got);
	}
}

bool scan_heap(struct scan *scan, uint64_t deadline)
{
	struct pass pass = { scan, { scan->process, .regions = &scan->regions }, .only = NULL };

	VEC_EACH(region, &scan->regions) {
		if (!scan->files.count || region->is_shared || region->end <= scan->reached)
			continue;
		scan->reached = scan_resident(&pass, MAX(region->start, scan->reached), region->end,
					      deadline);
		if (scan->reached < region->end)
			return false;
	}
	return true;
}
