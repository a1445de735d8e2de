#include "binary/symbolise.h"

#include "binary/debug_info.h"
#include "binary/demangle.h"

#include <dwarf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* libelf's and libdw's handles are not for two threads, so this opens the file afresh. */
struct symboliser {
	struct module reader;
	struct table addresses, names;
};

struct named_address {
	size_t count;
	struct source_frame frames[];
};

/* A copy that lives as long as the module. */
static const char *keep(struct symboliser *symboliser, const char *text)
{
	void *entry = text ? table_get(&symboliser->names, text, strlen(text), 0) : NULL;

	return entry ? table_key(entry) : NULL;
}

static const char *keep_demangled(struct symboliser *symboliser, const char *name)
{
	char *plain = name ? demangle(name, false) : NULL;
	const char *kept = keep(symboliser, plain);

	free(plain);
	return kept;
}

static const char *keep_path(struct symboliser *symboliser, Dwarf_Die *unit, const char *file)
{
	const char *directory = die_string(unit, DW_AT_comp_dir);
	char path[PATH_MAX];

	/* libdw has already put a relative compilation directory in front. */
	if (!file || file[0] == '/' || !directory || directory[0] != '/')
		return keep(symboliser, file);
	snprintf(path, sizeof(path), "%s/%s", directory, file);
	return keep(symboliser, path);
}

static void locate_code(struct symboliser *symboliser, Dwarf_Die *unit, uint64_t address,
			struct source_frame *frame)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number;

	if (line && !dwarf_lineno(line, &number)) {
		frame->file = keep_path(symboliser, unit, dwarf_linesrc(line, NULL, NULL));
		frame->line = number;
	}
}

static void locate_call(struct symboliser *symboliser, Dwarf_Die *unit, Dwarf_Die *inlined,
			struct source_frame *frame)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	size_t count;

	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(unit, &files, &count) || file >= count)
		return;
	frame->file = keep_path(symboliser, unit, dwarf_filesrc(files, file, NULL, NULL));
	frame->line = line;
}

static size_t name_address(struct symboliser *symboliser, uint64_t address, bool returned,
			   struct source_frame frames[MAX_INLINE_DEPTH])
{
	struct module *module = &symboliser->reader;
	uint64_t inside = address - returned, start = address, size;
	const struct symbol *symbol = module_function_at(module, inside);
	struct inline_chain chain;
	size_t count = 0;

	if (symbol)
		start = symbol->address;
	memset(frames, 0, MAX_INLINE_DEPTH * sizeof(*frames));
	if (module_inline_chain_at(module, inside, &chain))
		locate_code(symboliser, &chain.unit, inside, &frames[0]);
	for (size_t i = chain.count; i-- > 1; count++) {
		frames[count].function = keep_demangled(symboliser, die_name(&chain.functions[i]));
		frames[count].inlined = true;
		locate_call(symboliser, &chain.unit, &chain.functions[i], &frames[count + 1]);
	}
	if (symbol) {
		frames[count].function = keep_demangled(symboliser, symbol->name);
	} else if (chain.count) {
		frames[count].function = keep_demangled(symboliser, die_name(&chain.functions[0]));
	}
	if (!symbol)
		module_function_bounds(module, inside, &start, &size);
	for (size_t i = 0; i <= count; i++)
		frames[i].offset = address - start;
	return count + 1;
}

static size_t look_up(struct symboliser *symboliser, uint64_t address, bool returned,
		      struct source_frame *frames, size_t capacity)
{
	const uint64_t key[] = { address, returned };
	struct named_address *named = table_find(&symboliser->addresses, key, sizeof(key));
	struct source_frame fresh[MAX_INLINE_DEPTH];
	const struct source_frame *all = named ? named->frames : fresh;
	size_t count = named ? named->count : name_address(symboliser, address, returned, fresh);

	if (!named) {
		named = table_get(&symboliser->addresses, key, sizeof(key),
				  sizeof(*named) + count * sizeof(*all));
		if (named) {
			named->count = count;
			memcpy(named->frames, fresh, count * sizeof(*all));
		}
	}
	/* Where they do not all fit, the function that holds the code is still the last. */
	capacity = count < capacity ? count : capacity;
	memcpy(frames, all, (capacity - 1) * sizeof(*all));
	frames[capacity - 1] = all[count - 1];
	return capacity;
}

static struct symboliser *symboliser_new(const struct module *module)
{
	struct symboliser *symboliser = calloc(1, sizeof(*symboliser));
	size_t count;

	if (!symboliser)
		return NULL;
	module_init_reader(&symboliser->reader, module, module->set->symbolising_finder);
	/* A look-up by address would not download them. */
	module_functions(&symboliser->reader, &count);
	return symboliser;
}

void symboliser_free(struct symboliser *symboliser)
{
	if (!symboliser)
		return;
	module_close_reader(&symboliser->reader);
	table_free(&symboliser->addresses);
	table_free(&symboliser->names);
	free(symboliser);
}

size_t module_symbolise(struct module *module, uint64_t address, bool returned,
			struct source_frame *frames, size_t capacity)
{
	size_t count = 1;

	if (!capacity)
		return 0;
	frames[0] = (struct source_frame){ 0 };
	pthread_mutex_lock(&module->set->symbolising_lock);
	if (!module->symboliser)
		module->symboliser = symboliser_new(module);
	if (module->symboliser)
		count = look_up(module->symboliser, address, returned, frames, capacity);
	pthread_mutex_unlock(&module->set->symbolising_lock);
	return count;
}
