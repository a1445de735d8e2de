/* Names, files, lines and inlined frames, from symbols and DWARF. */
#include "binary/debug_info.h"

#include <dwarf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

struct named_address {
	size_t count;
	struct source_frame frames[];
};

/* A copy that lives as long as the module. */
static const char *keep(struct module *module, const char *text)
{
	void *entry = text ? table_get(&module->names, text, strlen(text), 0) : NULL;

	return entry ? table_key(entry) : NULL;
}

static const char *keep_demangled(struct module *module, const char *name)
{
	char *plain = name ? demangle(name, false) : NULL;
	const char *kept = keep(module, plain);

	free(plain);
	return kept;
}

static const char *keep_path(struct module *module, Dwarf_Die *unit, const char *file)
{
	const char *directory = die_string(unit, DW_AT_comp_dir);
	char path[PATH_MAX];

	/* libdw has already put a relative compilation directory in front. */
	if (!file || file[0] == '/' || !directory || directory[0] != '/')
		return keep(module, file);
	snprintf(path, sizeof(path), "%s/%s", directory, file);
	return keep(module, path);
}

static void locate_code(struct module *module, Dwarf_Die *unit, uint64_t address,
			struct source_frame *frame)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number;

	if (line && !dwarf_lineno(line, &number)) {
		frame->file = keep_path(module, unit, dwarf_linesrc(line, NULL, NULL));
		frame->line = number;
	}
}

static void locate_call(struct module *module, Dwarf_Die *unit, Dwarf_Die *inlined,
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
	frame->file = keep_path(module, unit, dwarf_filesrc(files, file, NULL, NULL));
	frame->line = line;
}

static size_t name_address(struct module *module, uint64_t address, bool returned,
			   struct source_frame frames[MAX_INLINE_DEPTH])
{
	uint64_t inside = address - returned, start = address, size;
	const struct symbol *symbol = module_function_at(module, inside);
	struct inline_chain chain;
	size_t count = 0;

	if (symbol)
		start = symbol->address;
	memset(frames, 0, MAX_INLINE_DEPTH * sizeof(*frames));
	if (module_inline_chain_at(module, inside, &chain))
		locate_code(module, &chain.unit, inside, &frames[0]);
	for (size_t i = chain.count; i-- > 1; count++) {
		frames[count].function = keep_demangled(module, die_name(&chain.functions[i]));
		frames[count].inlined = true;
		locate_call(module, &chain.unit, &chain.functions[i], &frames[count + 1]);
	}
	if (symbol) {
		frames[count].function = keep_demangled(module, symbol->name);
	} else if (chain.count) {
		frames[count].function = keep_demangled(module, die_name(&chain.functions[0]));
		module_function_bounds(module, inside, &start, &size);
	}
	for (size_t i = 0; i <= count; i++)
		frames[i].offset = address - start;
	return count + 1;
}

size_t module_symbolise(struct module *module, uint64_t address, bool returned,
			struct source_frame *frames, size_t capacity)
{
	const uint64_t key[] = { address, returned };
	struct named_address *named = table_find(&module->named_addresses, key, sizeof(key));
	struct source_frame fresh[MAX_INLINE_DEPTH];
	const struct source_frame *all = named ? named->frames : fresh;
	size_t count = named ? named->count : name_address(module, address, returned, fresh);

	if (!named) {
		named = table_get(&module->named_addresses, key, sizeof(key),
				  sizeof(*named) + count * sizeof(*all));
		if (named) {
			named->count = count;
			memcpy(named->frames, fresh, count * sizeof(*all));
		}
	}
	if (!capacity)
		return 0;
	/* Where they do not all fit, the function that holds the code is still the last. */
	capacity = count < capacity ? count : capacity;
	memcpy(frames, all, (capacity - 1) * sizeof(*all));
	frames[capacity - 1] = all[count - 1];
	return capacity;
}
