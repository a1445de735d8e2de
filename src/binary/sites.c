#include "binary/sites.h"

#include "binary/body.h"
#include "binary/flow.h"

#include <inttypes.h>

#define MAX_FORCED_SLIDE 256 /* instructions, when none so far can be probed */
#define MAX_GO_PROLOGUE 8    /* instructions up to the branch of the stack check */
#define NEIGHBOURHOOD 2048   /* bytes on either side, searched for jumps into a function */
#define MAX_CANDIDATES 2     /* bytes that only look like such a jump, before we assume one */

/* Hand-written functions share code: glibc's mempcpy jumps into memmove, past its start. */
static bool entered_from_outside(const struct body *body, uint64_t address)
{
	const struct module *module = body->module;
	const struct part *part = &body->parts[0];
	const struct segment *segment = module_segment_at(module, part->start);
	uint64_t before = part->start - segment->address;
	uint64_t from = part->start - (before < NEIGHBOURHOOD ? before : NEIGHBOURHOOD);
	uint8_t bytes[2 * NEIGHBOURHOOD];
	size_t size = module_read(module, from, bytes, sizeof(bytes)), candidates = 0;

	for (size_t at = 0; at < size; at += module->arch->alignment) {
		struct code_bytes code = { bytes + at, size - at, from + at };
		uint64_t target = module->arch->peek_jump(code);

		if (target == address && code.address - part->start >= part->size &&
		    (++candidates > MAX_CANDIDATES || is_instruction(body->module, code.address)))
			return true;
	}
	return false;
}

/* Go runs its stack check again after it has grown the stack or run another goroutine. */
static const struct instruction *past_go_stack_check(const struct part *part)
{
	const struct instruction *code = part->code.items;
	bool checked = false;

	for (size_t i = 0; i < MAX_GO_PROLOGUE && i + 1 < part->code.count; i++) {
		checked |= code[i].checks_go_stack;
		if (checked && code[i].flow == FLOW_BRANCH)
			return &code[i + 1];
		if (code[i].sp_change || (code[i].flow != FLOW_NEXT && code[i].flow != FLOW_BRANCH))
			break;
	}
	return code;
}

/*
 * The first emulated instruction that every call reaches with its arguments, else the first that
 * can be probed at all. An access to memory is passed only out of need: its page fault belongs to
 * the call. Neither loads nor arguments matter to a call that is only counted.
 */
static const struct instruction *slide_entry(const struct body *body, enum entry_use use,
					     uint32_t *sp_delta)
{
	const struct part *part = &body->parts[0];
	const struct instruction *first = part->code.items, *best = NULL;
	const struct instruction *end = first + part->code.count;
	bool go = is_go_function(body->module, part->start);
	bool whole = use == ENTRY_OF_WHOLE_CALL;
	int64_t depth = 0;

	if (go)
		first = past_go_stack_check(part);
	for (const struct instruction *at = first;
	     at < end && at - first <= (best ? MAX_SLIDE : MAX_FORCED_SLIDE); at++) {
		bool cheap = at->emulated && at->flow != FLOW_CALL && at->flow != FLOW_RETURN;

		if (at > first && (at->branch_target || at->indirect_target ||
				   entered_from_outside(body, at->address)))
			break;
		if (at->probeable && (!best || cheap)) {
			best = at;
			*sp_delta = depth;
		}
		depth -= at->sp_change;
		if (!at->plain || (whole && at->writes_argument) || depth < 0 || depth > INT32_MAX)
			break;
		if (best && (go || best->emulated || (whole && at->loads) || at->stores ||
			     (body->hidden_bare_targets && !at->indirect_target) ||
			     (body->hidden_targets && depth)))
			break;
	}
	return best;
}

static bool jumps_back_to(const struct body *body, uint64_t address)
{
	for (size_t i = 0; i < body->part_count; i++)
		VEC_EACH(instruction, &body->parts[i].code)
			if (body->parts[i].own && instruction->flow != FLOW_CALL &&
			    instruction->target == address)
				return true;
	return false;
}

static int check_function_start(struct module *module, uint64_t function, struct cbt_error *error)
{
	const struct symbol *symbol = module_function_at(module, function);
	uint64_t start = function, size, offset;

	if (module_fd(module) < 0)
		return fail(error, "the vDSO cannot be probed; time the function that calls it");
	if (!module_file_offset(module, function, &offset) ||
	    (!module_function_bounds(module, function, &start, &size) && !symbol))
		return fail(error,
			    "no function is known at %s:0x%" PRIx64
			    "; give an address that `nm` or `objdump -d` prints for one",
			    module_name(module), function);
	if (start != function && !(symbol && symbol->address == function))
		return fail(error,
			    "%s:0x%" PRIx64 " is not the start of a function; the one around it "
			    "starts at 0x%" PRIx64,
			    module_name(module), function, start);
	if (module_in_plt(module, function) || is_fragment(module, function))
		return fail(error,
			    "%s:0x%" PRIx64 " is a PLT stub or a cold part, and not a function; "
			    "name the function itself",
			    module_name(module), function);
	return 0;
}

int sites_find_entry(struct module *module, uint64_t function, enum entry_use use,
		     struct entry_site *entry, struct cbt_error *error)
{
	struct instruction first;
	const struct instruction *site = NULL;
	struct body body;
	bool decoded = !body_read(&body, module, function, error);
	int result = module->arch ? check_function_start(module, function, error) : -1;

	*entry = (struct entry_site){ .address = function };
	if (!result && decoded && body.parts[0].start == function) {
		body_follow(&body);
		site = slide_entry(&body, use, &entry->sp_delta);
		entry->function_size = body.parts[0].size;
		entry->reentered = site && jumps_back_to(&body, site->address);
	} else if (!result && decode_at(module, function, &first) && first.probeable) {
		/* Whatever follows, a function's first byte starts an instruction. */
		site = &first;
	}
	if (site)
		entry->address = site->address;
	else if (!result)
		result =
			fail(error,
			     "the function at %s:0x%" PRIx64 " starts with an instruction that the "
			     "kernel cannot probe safely; time its caller",
			     module_name(module), function);
	body_free(&body);
	return result;
}

static const struct instruction *only_return(const struct body *body)
{
	const struct instruction *found = NULL;

	if (body->part_count != 1 || body->tail_jumps || body->leaves_unseen)
		return NULL;
	VEC_EACH(instruction, &body->parts[0].code) {
		if (instruction->flow == FLOW_RETURN && found)
			return NULL;
		found = instruction->flow == FLOW_RETURN ? instruction : found;
	}
	return found;
}

void sites_move_to_canary_check(struct module *module, uint64_t function, struct entry_site *entry)
{
	const struct instruction *at = NULL, *failure;
	struct body body;
	const struct part *part = &body.parts[0];
	int64_t depth = 0;

	if (!body_read(&body, module, function, NULL)) {
		body_follow(&body);
		at = only_return(&body);
	}
	while (at && at > part->code.items && !at->branch_target) {
		if ((--at)->flow == FLOW_NEXT && at->plain) {
			depth += at->sp_change;
			continue;
		}
		/* A call that ends the function never returns, so the branch is passed once. */
		failure = &part->code.items[part->code.count - 1];
		if (at->flow == FLOW_BRANCH && at->emulated && failure->flow == FLOW_CALL &&
		    at->target == failure->address && depth >= 0) {
			entry->address = at->address;
			entry->sp_delta = (uint32_t)depth;
		}
		break;
	}
	body_free(&body);
}

uint64_t sites_first_callee(struct module *module, uint64_t function)
{
	struct instruction at = { .address = function };

	for (int i = 0; i < MAX_SLIDE && decode_at(module, at.address + at.size, &at); i++)
		if (at.flow != FLOW_NEXT)
			return at.flow == FLOW_CALL ? at.target : 0;
	return 0;
}

bool sites_is_emulated(const struct module *module, uint64_t address)
{
	struct instruction instruction;

	return decode_at(module, address, &instruction) && instruction.emulated;
}

struct arg_location sites_result(const struct module *module)
{
	if (!module->arch)
		return (struct arg_location){ 0 };
	/* Both rax and x0 have the DWARF number 0. */
	return (struct arg_location){ .place = ARG_REGISTER,
				      .register_offset = module->arch->pt_regs[0],
				      .size = 8 };
}

struct arg_location sites_argument(const struct module *module, const struct entry_site *entry,
				   unsigned index)
{
	const struct arch *arch = module->arch;
	const struct register_list *registers;
	bool go;

	if (!arch)
		return (struct arg_location){ 0 };
	go = is_go_function((struct module *)module, entry->address);
	registers = go ? &arch->go_arguments : &arch->arguments;
	if (index < registers->count)
		return (struct arg_location){ .place = ARG_REGISTER,
					      .register_offset =
						      arch->pt_regs[registers->numbers[index]],
					      .size = 8 };
	if (go)
		return (struct arg_location){ 0 };
	return (struct arg_location){ .place = ARG_MEMORY,
				      .register_offset = arch->pt_regs[arch->sp],
				      .size = 8,
				      .value = (int64_t)entry->sp_delta + arch->call_push +
					       8LL * (index - registers->count) };
}

struct arg_location sites_stack_pointer(const struct module *module)
{
	const struct arch *arch = module->arch;

	return arch ? (struct arg_location){ ARG_REGISTER, arch->pt_regs[arch->sp], .size = 8 }
		    : (struct arg_location){ 0 };
}

struct arg_location sites_return_address(const struct module *module,
					 const struct entry_site *entry)
{
	const struct arch *arch = module->arch;

	if (!arch)
		return (struct arg_location){ 0 };
	if (arch->call_push)
		return (struct arg_location){ ARG_MEMORY, arch->pt_regs[arch->sp], .size = 8,
					      .value = entry->sp_delta };
	return (struct arg_location){ ARG_REGISTER, arch->pt_regs[arch->return_address],
				      .size = 8 };
}

static int collect_returns(const struct body *body, struct exit_sites *exits)
{
	for (size_t i = 0; i < body->part_count; i++) {
		VEC_EACH(instruction, &body->parts[i].code) {
			uint64_t *slot;

			if (instruction->flow != FLOW_RETURN || !instruction->reachable)
				continue;
			if (!instruction->probeable) {
				exits->leaves_unseen = true;
				continue;
			}
			slot = VEC_ADD(&exits->returns);
			if (!slot)
				return -1;
			*slot = instruction->address;
		}
	}
	return 0;
}

int sites_find_exits(struct module *module, uint64_t function, struct exit_sites *exits,
		     struct cbt_error *error)
{
	struct body body;
	int result = body_read(&body, module, function, error);

	*exits = (struct exit_sites){ 0 };
	if (!result)
		result = check_function_start(module, function, error);
	if (!result) {
		body_follow(&body);
		exits->tail_jumps = body.tail_jumps;
		exits->leaves_unseen = body.leaves_unseen;
		if (collect_returns(&body, exits)) {
			VEC_FREE(&exits->returns);
			result = fail_memory(error);
		}
	}
	body_free(&body);
	return result;
}
