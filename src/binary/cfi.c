#include "binary/cfi.h"

#include "binary/debug_file.h"
#include "binary/elf_file.h"

#include <dwarf.h>
#include <string.h>

#define MAX_CACHED_RULES 16384
#define MAX_EXPRESSION 32
#define MAX_WHOLE_FILE (256 << 20)

struct cfi {
	Dwarf_CFI *eh_frame;
	bool tried_debug_frame;
	Elf *debug_frame_elf;
	Dwarf *debug_frame;
	struct table rules;
};

/* Functions that Go's runtime starts on a new stack, whose frames it describes like any other. */
static bool starts_go_stack(struct module *module, uint64_t address)
{
	static const char *const names[] = { "runtime.goexit",	   "runtime.mstart",
					     "runtime.rt0_go",	   "runtime.mcall",
					     "runtime.morestack",  "runtime.systemstack",
					     "runtime.asmcgocall", "runtime.clone" };
	const struct symbol *symbol;

	symbol = module_is_go(module) ? module_function_at(module, address) : NULL;
	for (size_t i = 0; symbol && i < ARRAY_LENGTH(names); i++) {
		size_t length = strlen(names[i]);

		if (!strncmp(symbol->name, names[i], length) &&
		    (!symbol->name[length] || !strcmp(symbol->name + length, ".abi0")))
			return true;
	}
	return false;
}

/* Where the section is missing or damaged, libdw reads the whole file into memory. */
static Dwarf_CFI *open_eh_frame(struct module *module)
{
	Elf *elf = module_elf(module);
	GElf_Shdr header;
	uint64_t limit =
		section_named(elf, ".eh_frame", &header) ? MAX_FILE_CONTENT : MAX_WHOLE_FILE;

	return elf && (uint64_t)module->identity.st_size <= limit ? dwarf_getcfi_elf(elf) : NULL;
}

/* libdw unpacks every debug section that it sees, which can take seconds: it sees only this one. */
static void open_debug_frame(struct cfi *cfi, Elf *elf, int fd)
{
	GElf_Shdr header;
	Elf_Scn *wanted = section_named(elf, ".debug_frame", &header)
				  ?: section_named(elf, ".zdebug_frame", &header);

	if (!wanted || cfi->debug_frame_elf)
		return;
	cfi->debug_frame_elf = elf_open(fd);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(cfi->debug_frame_elf, section));) {
		if (elf_ndxscn(section) == elf_ndxscn(wanted) || !gelf_getshdr(section, &header) ||
		    header.sh_type == SHT_STRTAB)
			continue;
		header.sh_type = SHT_NOBITS;
		gelf_update_shdr(section, &header);
	}
	if (cfi->debug_frame_elf)
		cfi->debug_frame = dwarf_begin_elf(cfi->debug_frame_elf, DWARF_C_READ, NULL);
}

static Dwarf_Frame *find_frame(struct module *module, uint64_t address)
{
	struct cfi *cfi = module->cfi;
	Dwarf_CFI *debug_frame;
	Dwarf_Frame *frame;

	if (cfi->eh_frame && !dwarf_cfi_addrframe(cfi->eh_frame, address, &frame))
		return frame;
	if (!cfi->tried_debug_frame) {
		Elf *debug = module_debug_elf(module, false);

		cfi->tried_debug_frame = true;
		open_debug_frame(cfi, debug, module->debug.fd);
		open_debug_frame(cfi, module_elf(module), module->fd);
	}
	debug_frame = dwarf_getcfi(cfi->debug_frame);
	return debug_frame && !dwarf_cfi_addrframe(debug_frame, address, &frame) ? frame : NULL;
}

static bool copy_expression(struct frame_rule *rule, const Dwarf_Op *ops, size_t count,
			    struct cfi_expression *expression)
{
	if (count > MAX_EXPRESSION)
		return false;
	*expression = (struct cfi_expression){ rule->ops.count, count };
	for (size_t i = 0; i < count; i++) {
		struct cfi_op *op = VEC_ADD(&rule->ops);

		if (!op)
			return false;
		*op = (struct cfi_op){ ops[i].atom, ops[i].number, ops[i].number2 };
	}
	return true;
}

static bool copy_rule(const struct arch *arch, Dwarf_Frame *frame, struct frame_rule *rule)
{
	int return_address = dwarf_frame_info(frame, NULL, NULL, &rule->signal_frame);
	Dwarf_Op scratch[3], *ops;
	size_t count;

	if (return_address < 0 || return_address > 2 * ARCH_MAX_REGISTERS ||
	    dwarf_frame_cfa(frame, &ops, &count) || !count ||
	    !copy_expression(rule, ops, count, &rule->cfa))
		return false;
	for (unsigned number = 0; number < arch->register_count; number++) {
		bool is_return = number == arch->return_address;

		if (dwarf_frame_register(frame, is_return ? return_address : (int)number, scratch,
					 &ops, &count) ||
		    !copy_expression(rule, ops, count, &rule->registers[number]))
			return false;
		/* "Undefined" counts only here: libdw says it of unchanged registers as well. */
		if (is_return)
			rule->outermost = !count && ops;
	}
	return true;
}

static void forget_rules(struct cfi *cfi)
{
	TABLE_EACH(struct frame_rule, rule, &cfi->rules)
		VEC_FREE(&rule->ops);
	table_free(&cfi->rules);
}

void cfi_free(struct cfi *cfi)
{
	if (!cfi)
		return;
	forget_rules(cfi);
	if (cfi->eh_frame)
		dwarf_cfi_end(cfi->eh_frame);
	dwarf_end(cfi->debug_frame);
	elf_end(cfi->debug_frame_elf);
	free(cfi);
}

static struct cfi *cfi_of(struct module *module)
{
	if (!module->cfi) {
		module->cfi = calloc(1, sizeof(*module->cfi));
		if (module->cfi)
			module->cfi->eh_frame = open_eh_frame(module);
	}
	return module->cfi;
}

const struct frame_rule *cfi_rule_at(struct module *module, uint64_t address)
{
	struct cfi *cfi = module->arch ? cfi_of(module) : NULL;
	struct frame_rule *rule;
	Dwarf_Frame *frame;

	if (!cfi)
		return NULL;
	rule = table_find(&cfi->rules, &address, sizeof(address));
	if (rule)
		return rule->known ? rule : NULL;
	if (cfi->rules.count >= MAX_CACHED_RULES)
		forget_rules(cfi);
	rule = table_get(&cfi->rules, &address, sizeof(address), sizeof(*rule));
	if (!rule)
		return NULL;
	frame = find_frame(module, address);
	rule->known = frame && copy_rule(module->arch, frame, rule);
	free(frame);
	if (starts_go_stack(module, address))
		rule->known = rule->outermost = true;
	return rule->known ? rule : NULL;
}

/* Not cached: it is asked of every place in a function, and once. */
uint64_t cfi_fixed_size(struct module *module, uint64_t address)
{
	Dwarf_Frame *frame = module->arch && cfi_of(module) ? find_frame(module, address) : NULL;
	uint64_t size = 0;
	size_t count;
	Dwarf_Op *op;

	if (frame && !dwarf_frame_cfa(frame, &op, &count) && count == 1 &&
	    op->atom == DW_OP_bregx && op->number == module->arch->sp)
		size = op->number2;
	free(frame);
	return size;
}

enum frame_state cfi_frame_state(struct module *module, uint64_t address)
{
	const struct frame_rule *rule = cfi_rule_at(module, address);
	const struct cfi_op *op;

	if (!rule || !rule->cfa.count)
		return FRAME_UNKNOWN;
	op = &rule->ops.items[rule->cfa.first];
	if (rule->cfa.count == 1 && op->atom == DW_OP_bregx && op->number == module->arch->sp &&
	    op->number2 == module->arch->call_push)
		return FRAME_BARE;
	return FRAME_SET_UP;
}
