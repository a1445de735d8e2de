#include "binary/debug_info.h"

#include "binary/debug_file.h"
#include "binary/demangle.h"
#include "binary/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <string.h>

#define MAX_DEPTH 256

struct die_range {
	uint64_t start, end;
	Dwarf_Die die;
};

struct die_ranges {
	VEC(struct die_range) list;
};

/* It has ELF handles of its own, since libelf gives memory back only when one is closed. */
struct debug_info {
	Elf *elf;
	struct elf_file shared_file;
	Dwarf *dwarf, *shared_dwarf;
	bool has_units;
	struct die_ranges units;
	struct table unit_functions;
};

/* libdw reads past a section whose last string has no end. The data is our own copy. */
static Dwarf *open_dwarf(Elf *elf)
{
	Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	GElf_Shdr header;
	size_t names;

	if (!dwarf || elf_getshdrstrndx(elf, &names))
		return dwarf;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;
		Elf_Data *data;

		if (!name || strstr(name, "_offsets") ||
		    (!strstr(name, "debug_str") && !strstr(name, "debug_line_str") &&
		     !strstr(name, "debug_info")))
			continue;
		data = elf_getdata(section, NULL);
		if (data && data->d_buf && data->d_size)
			((char *)data->d_buf)[data->d_size - 1] = '\0';
	}
	return dwarf;
}

/* Unless it is given the shared file, libdw opens whatever path the target's file names. */
static bool attach_shared_file(const struct module *module, struct debug_info *info)
{
	char build_id[2 * BUILD_ID_MAX + 1];
	const char *path;
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &path, &bytes);

	if (size <= 0)
		return !size;
	format_build_id(bytes, size, build_id);
	elf_file_open(&info->shared_file, find_shared_debug_file(module, path, build_id));
	info->shared_dwarf = open_dwarf(info->shared_file.elf);
	if (!info->shared_dwarf || dwelf_dwarf_gnu_debugaltlink(info->shared_dwarf, &path, &bytes))
		return false;
	dwarf_setalt(info->dwarf, info->shared_dwarf);
	return true;
}

static void read_dwarf(struct debug_info *info, int fd)
{
	elf_end(info->elf);
	info->elf = elf_open(fd);
	info->dwarf = open_dwarf(info->elf);
}

/* NULL if the module has no DWARF. */
static struct debug_info *debug_info_of(struct module *module)
{
	struct debug_info *info = module->debug_info;

	if (info)
		return info->dwarf ? info : NULL;
	info = module->debug_info = calloc(1, sizeof(*info));
	if (!info)
		return NULL;
	info->shared_file.fd = -1;
	if (module_debug_elf(module, true))
		read_dwarf(info, module->debug.fd);
	if (!info->dwarf)
		read_dwarf(info, module->fd);
	if (info->dwarf && attach_shared_file(module, info))
		return info;
	dwarf_end(info->dwarf);
	info->dwarf = NULL;
	return NULL;
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	TABLE_EACH(struct die_ranges, functions, &info->unit_functions)
		VEC_FREE(&functions->list);
	table_free(&info->unit_functions);
	VEC_FREE(&info->units.list);
	dwarf_end(info->dwarf);
	dwarf_end(info->shared_dwarf);
	elf_end(info->elf);
	elf_file_close(&info->shared_file);
	free(info);
}

static int by_start(const void *left, const void *right)
{
	const struct die_range *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static int holds_address(const void *key, const void *element)
{
	const struct die_range *range = element;
	uint64_t address = *(const uint64_t *)key;

	return address < range->start ? -1 : address >= range->end;
}

static struct die_range *find_range(const struct die_ranges *ranges, uint64_t address)
{
	if (!ranges->list.count)
		return NULL;
	return bsearch(&address, ranges->list.items, ranges->list.count, sizeof(struct die_range),
		       holds_address);
}

static void add_ranges(struct die_ranges *ranges, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		/* Linkers leave the code that they discard at address 0 or 1. */
		struct die_range *range = start > 1 && start < end ? VEC_ADD(&ranges->list) : NULL;

		if (range)
			*range = (struct die_range){ start, end, *die };
	}
}

/* .debug_aranges would do, but clang writes none. */
static void index_units(struct debug_info *info)
{
	Dwarf_Die unit;

	info->has_units = true;
	for (Dwarf_CU *at = NULL; !dwarf_get_units(info->dwarf, at, &at, NULL, NULL, &unit, NULL);)
		if (unit.addr)
			add_ranges(&info->units, &unit);
	VEC_SORT(&info->units.list, by_start);
}

/* Visits all that is under PARENT. A damaged sibling link cannot make it go over a part twice. */
static void walk(Dwarf_Die *parent, void (*visit)(Dwarf_Die *, void *), void *context)
{
	Dwarf_Die path[MAX_DEPTH];
	const char *last = parent->addr;
	int depth = dwarf_child(parent, &path[0]) ? -1 : 0;

	while (depth >= 0 && (const char *)path[depth].addr > last) {
		last = path[depth].addr;
		visit(&path[depth], context);
		if (depth + 1 < MAX_DEPTH && !dwarf_child(&path[depth], &path[depth + 1])) {
			depth++;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]))
			depth--;
	}
}

static void index_function(Dwarf_Die *die, void *functions)
{
	if (dwarf_tag(die) == DW_TAG_subprogram)
		add_ranges(functions, die);
}

static struct die_range *find_function(struct debug_info *info, Dwarf_Die *unit, uint64_t address)
{
	struct die_ranges *functions =
		table_find(&info->unit_functions, &unit->addr, sizeof(unit->addr));

	if (!functions) {
		functions = table_get(&info->unit_functions, &unit->addr, sizeof(unit->addr),
				      sizeof(*functions));
		if (!functions)
			return NULL;
		walk(unit, index_function, functions);
		VEC_SORT(&functions->list, by_start);
	}
	return find_range(functions, address);
}

/* gcc splits a function and inlines the rest back in, "called" from the line of its own name. */
static bool is_own_remainder(Dwarf_Die *inlined, Dwarf_Die *outer)
{
	const char *name = die_name(inlined), *outer_name = die_name(outer);
	Dwarf_Attribute attribute;
	Dwarf_Word line, call_line;

	return name && outer_name && !strcmp(name, outer_name) &&
	       !dwarf_formudata(dwarf_attr_integrate(outer, DW_AT_decl_line, &attribute), &line) &&
	       !dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &call_line) &&
	       call_line == line;
}

static void add_inlined(struct inline_chain *chain, uint64_t address)
{
	Dwarf_Die die;
	int end = dwarf_child(&chain->functions[0], &die);

	while (!end && chain->count < MAX_INLINE_DEPTH) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram || dwarf_haspc(&die, address) <= 0) {
			end = dwarf_siblingof(&die, &die);
			continue;
		}
		if (tag == DW_TAG_inlined_subroutine &&
		    !is_own_remainder(&die, &chain->functions[chain->count - 1]))
			chain->functions[chain->count++] = die;
		end = dwarf_child(&die, &die);
	}
}

bool module_inline_chain_at(struct module *module, uint64_t address, struct inline_chain *chain)
{
	struct debug_info *info = debug_info_of(module);
	struct die_range *unit, *function;

	chain->count = 0;
	if (!info)
		return false;
	if (!info->has_units)
		index_units(info);
	unit = find_range(&info->units, address);
	if (!unit)
		return false;
	chain->unit = unit->die;
	function = find_function(info, &unit->die, address);
	if (function) {
		chain->functions[chain->count++] = function->die;
		add_inlined(chain, address);
	}
	return true;
}

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;

	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

const char *die_name(Dwarf_Die *die)
{
	const char *name = die_string(die, DW_AT_linkage_name);

	if (!name)
		name = die_string(die, DW_AT_MIPS_linkage_name);
	/* In C, a linkage name is an internal alias such as __GI_write. */
	if (!name || name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return die_string(die, DW_AT_name);
	return name;
}

struct inline_search {
	const char *name;
	bool as_written; /* and not mangled */
	size_t count;
};

static void count_inlined(Dwarf_Die *die, void *context)
{
	struct inline_search *search = context;
	const char *name, *last_part;
	char *plain;

	if (dwarf_tag(die) != DW_TAG_inlined_subroutine)
		return;
	name = die_name(die);
	if (name && !strcmp(name, search->name)) {
		search->count += !is_own_remainder(die, die); /* that one is in no caller */
		return;
	}
	last_part = search->as_written ? die_string(die, DW_AT_name) : NULL;
	if (!name || !last_part || !strstr(search->name, last_part))
		return;
	plain = demangle(name, false);
	search->count += plain && !strcmp(plain, search->name);
	free(plain);
}

size_t module_count_inlined(struct module *module, uint64_t address)
{
	struct inline_search search = { 0 };
	struct inline_chain chain;

	/* A function that was never inlined has no abstract instance to refer to. */
	if (!module_inline_chain_at(module, address, &chain) || !chain.count ||
	    !dwarf_hasattr(&chain.functions[0], DW_AT_abstract_origin))
		return 0;
	search.name = die_name(&chain.functions[0]);
	if (search.name)
		walk(&chain.unit, count_inlined, &search);
	return search.count;
}

bool module_inlines(struct module *module, const char *name)
{
	struct inline_search search = { .name = name, .as_written = true };
	const struct debug_info *info = debug_info_of(module);
	Dwarf_Die unit;

	for (Dwarf_CU *at = NULL; info && !search.count &&
				  !dwarf_get_units(info->dwarf, at, &at, NULL, NULL, &unit, NULL);)
		if (unit.addr)
			walk(&unit, count_inlined, &search);
	return search.count;
}
