/* Decoding. A function is accepted only if every byte and every branch in it adds up. */
#include "binary/body.h"

#include "binary/cfi.h"
#include "binary/ranges.h"

#include <inttypes.h>
#include <string.h>

#define MAX_FUNCTION_SIZE (4 << 20)
#define THUNK_SIZE 32

bool decode_at(const struct module *module, uint64_t address, struct instruction *instruction)
{
	uint8_t bytes[ARCH_MAX_INSTRUCTION];
	struct code_bytes code = { bytes, module_read(module, address, bytes, sizeof(bytes)),
				   address };

	return module->arch && address % module->arch->alignment == 0 &&
	       module->arch->decode(code, instruction);
}

bool may_follow_call(const struct module *module, uint64_t address)
{
	uint8_t last[8];

	return module->arch &&
	       module_read(module, address - sizeof(last), last, sizeof(last)) == sizeof(last) &&
	       module->arch->may_end_in_call(last);
}

/* The C functions of a Go program have no package in their names. */
bool is_go_function(struct module *module, uint64_t address)
{
	const struct symbol *symbol;

	if (!module_is_go(module))
		return false;
	symbol = module_function_at(module, address);
	return symbol && strchr(symbol->name, '.');
}

bool is_fragment(struct module *module, uint64_t start)
{
	const struct symbol *symbol = module_function_at(module, start);
	size_t length = symbol ? strlen(symbol->name) : 0;

	if (length > 5 && !strcmp(symbol->name + length - 5, ".cold") && !module_is_go(module))
		return true;
	return cfi_frame_state(module, start) == FRAME_SET_UP;
}

static int at_address(const void *key, const void *element)
{
	return COMPARE(*(const uint64_t *)key, ((const struct instruction *)element)->address);
}

struct instruction *part_instruction_at(const struct part *part, uint64_t address)
{
	if (address - part->start >= part->size || !part->code.count)
		return NULL;
	return bsearch(&address, part->code.items, part->code.count, sizeof(struct instruction),
		       at_address);
}

static bool is_return_thunk(const struct module *module, uint64_t address)
{
	uint8_t bytes[THUNK_SIZE];
	struct code_bytes code = { bytes, module_read(module, address, bytes, sizeof(bytes)),
				   address };

	return module->arch->is_return_thunk(code);
}

/* Retpolines jump by returning, and return by jumping. */
static void see_through_thunks(const struct body *body, const struct part *part,
			       struct instruction *instruction)
{
	if (instruction->flow == FLOW_RETURN && instruction > part->code.items &&
	    instruction[-1].sets_return_address) {
		instruction->flow = FLOW_INDIRECT_JUMP;
		instruction->disguised = true;
	}
	if (instruction->flow == FLOW_JUMP && instruction->target - part->start >= part->size &&
	    is_return_thunk(body->module, instruction->target)) {
		instruction->flow = FLOW_RETURN;
		instruction->target = 0;
	}
}

/* Returns the address at which decoding stopped. */
static uint64_t sweep(struct body *body, struct part *part, const uint8_t *bytes)
{
	struct code_bytes code = { bytes, part->size, part->start };

	while (code.size) {
		struct instruction *instruction = VEC_ADD(&part->code);

		if (!instruction || !body->module->arch->decode(code, instruction))
			break;
		see_through_thunks(body, part, instruction);
		code.bytes += instruction->size;
		code.size -= instruction->size;
		code.address += instruction->size;
	}
	return code.address;
}

/* A branch into the middle of what we took for an instruction shows that we are out of step. */
static const struct instruction *find_stray_branch(const struct part *part)
{
	VEC_EACH(instruction, &part->code) {
		const struct instruction *locked;

		if (!instruction->target || instruction->target - part->start >= part->size ||
		    part_instruction_at(part, instruction->target))
			continue;
		locked = part_instruction_at(part, instruction->target - 1);
		if (!locked || !locked->has_lock_prefix)
			return instruction;
	}
	return NULL;
}

static void note_ending(struct part *part)
{
	size_t count = part->code.count;

	while (count && part->code.items[count - 1].padding)
		count--;
	part->falls_off = !count || part->code.items[count - 1].flow == FLOW_NEXT ||
			  part->code.items[count - 1].flow == FLOW_BRANCH;
}

static int decode_part(struct body *body, struct part *part, struct cbt_error *error)
{
	const struct instruction *stray;
	uint64_t stop = part->start;
	uint8_t *bytes = malloc(part->size);

	if (!bytes)
		return fail_memory(error);
	if (module_read(body->module, part->start, bytes, part->size) == part->size)
		stop = sweep(body, part, bytes);
	free(bytes);
	stray = stop == part->start + part->size ? find_stray_branch(part) : NULL;
	if (stop != part->start + part->size || stray)
		return fail(error,
			    "the code at %s:0x%" PRIx64 " cannot be decoded with certainty, so a "
			    "probe could corrupt it; time a caller, or a span (BEGIN..END)",
			    module_name(body->module), stray ? stray->target : stop);
	note_ending(part);
	return 0;
}

struct part *body_add_part(struct body *body, uint64_t address, struct cbt_error *error)
{
	struct part part = { 0 };
	const struct code_range *range;
	uint64_t offset;

	if (body->part_count == BODY_MAX_PARTS ||
	    !module_file_offset(body->module, address, &offset) ||
	    !module_function_bounds(body->module, address, &part.start, &part.size) ||
	    part.size > MAX_FUNCTION_SIZE || part.start % body->module->arch->alignment) {
		fail(error,
		     "no symbol or unwind table gives the bounds of a function at %s:0x%" PRIx64
		     "; time a caller, or a span (BEGIN..END)",
		     module_name(body->module), address);
		return NULL;
	}
	if (decode_part(body, &part, error)) {
		VEC_FREE(&part.code);
		return NULL;
	}
	range = module_range_at(body->module, part.start);
	/* After a recovered panic, Go resumes in code that no branch leads to. */
	part.compiled = (range && range->has_handlers) || is_go_function(body->module, part.start);
	body->parts[body->part_count] = part;
	return &body->parts[body->part_count++];
}

int body_read(struct body *body, struct module *module, uint64_t address, struct cbt_error *error)
{
	*body = (struct body){ .module = module };
	if (!module->arch)
		return fail(error,
			    "%s is 32-bit or foreign code, whose functions cannot be probed; use "
			    "-c thread:NAME",
			    module_name(module));
	if (!body_add_part(body, address, error))
		return -1;
	body->parts[0].own = true;
	return 0;
}

void body_free(struct body *body)
{
	for (size_t i = 0; i < body->part_count; i++)
		VEC_FREE(&body->parts[i].code);
}

bool is_instruction(struct module *module, uint64_t address)
{
	struct body body;
	bool found = !body_read(&body, module, address, NULL) &&
		     part_instruction_at(&body.parts[0], address);

	body_free(&body);
	return found;
}
