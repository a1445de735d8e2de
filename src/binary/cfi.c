#include "binary/cfi.h"

#include <dwarf.h>
#include <string.h>

#define MAX_CACHED_RULES 16384
#define MAX_EXPRESSION 32
#define MAX_WHOLE_FILE (256 << 20)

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

static Dwarf_Frame *find_frame(struct module *module, uint64_t address)
{
	Dwarf_CFI *debug_frame;
	Dwarf_Frame *frame;
	GElf_Shdr header;

	if (!module->tried.cfi)
		module->eh_frame = open_eh_frame(module);
	module->tried.cfi = true;
	if (module->eh_frame && !dwarf_cfi_addrframe(module->eh_frame, address, &frame))
		return frame;
	/* Look before loading: debug data is large, and seldom has this section. */
	if (!section_named(module_elf(module), ".debug_frame", &header) &&
	    !section_named(module_elf(module), ".zdebug_frame", &header) &&
	    !section_named(module_debug_elf(module), ".debug_frame", &header))
		return NULL;
	debug_frame = dwarf_getcfi(module_dwarf(module));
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

void cfi_forget(struct module *module)
{
	TABLE_EACH(struct frame_rule, rule, &module->frame_rules)
		VEC_FREE(&rule->ops);
	table_free(&module->frame_rules);
}

const struct frame_rule *cfi_rule_at(struct module *module, uint64_t address)
{
	struct frame_rule *rule = table_find(&module->frame_rules, &address, sizeof(address));
	Dwarf_Frame *frame;

	if (rule || !module->arch)
		return rule && rule->known ? rule : NULL;
	if (module->frame_rules.count >= MAX_CACHED_RULES)
		cfi_forget(module);
	rule = table_get(&module->frame_rules, &address, sizeof(address), sizeof(*rule));
	if (!rule)
		return NULL;
	frame = find_frame(module, address);
	rule->known = frame && copy_rule(module->arch, frame, rule);
	free(frame);
	if (starts_go_stack(module, address))
		rule->known = rule->outermost = true;
	return rule->known ? rule : NULL;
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
