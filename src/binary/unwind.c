#include "binary/body.h"
#include "binary/ranges.h"
#include "binary/registers.h"

#include <string.h>

enum step {
	STEP_FAILED,
	STEP_OUTERMOST,
	STEP_CERTAIN,
	STEP_GUESSED
};

static uint64_t current_sp(const struct unwinder *unwinder)
{
	return unwinder->registers[unwinder->arch->sp].number;
}

static enum step return_to(struct unwinder *unwinder, struct location *location, enum step step)
{
	bool fetched;

	if (location->kind == IN_MEMORY)
		unwinder->frame_end = location->number + sizeof(uint64_t) - unwinder->first_sp;
	unwinder->wants_pc = true;
	fetched = location_fetch(unwinder, location, &unwinder->pc);
	unwinder->wants_pc = false;
	if (!fetched)
		return STEP_FAILED;
	unwinder->pc &= unwinder->arch->code_address_mask;
	unwinder->registers[unwinder->arch->sp] = (struct location){ IS_VALUE, unwinder->cfa };
	if (unwinder->pc)
		return step;
	return step == STEP_CERTAIN ? STEP_OUTERMOST : STEP_FAILED;
}

static enum step step_by_rule(struct unwinder *unwinder, const struct frame_rule *rule,
			      bool returned)
{
	const struct arch *arch = unwinder->arch;
	struct location caller[ARCH_MAX_REGISTERS], cfa;
	uint64_t sp = current_sp(unwinder);

	if (rule->outermost)
		return STEP_OUTERMOST;
	cfa = location_evaluate(unwinder, rule, rule->cfa);
	/* Only a signal can change stacks, and only a function that has made no call can be flat.
	 */
	if (cfa.kind == NOWHERE || (!rule->signal_frame && cfa.number < sp + returned))
		return STEP_FAILED;
	unwinder->cfa = cfa.number;
	for (unsigned i = 0; i < arch->register_count; i++) {
		if (rule->registers[i].count && i != arch->sp)
			caller[i] = location_evaluate(unwinder, rule, rule->registers[i]);
		else
			caller[i] = unwinder->registers[i];
		/* In an epilogue, the rule still names the slot of a register already popped. */
		if (rule->registers[i].count && caller[i].kind == IN_MEMORY &&
		    caller[i].number < sp)
			caller[i] = unwinder->registers[i];
	}
	memcpy(unwinder->registers, caller, arch->register_count * sizeof(caller[0]));
	return return_to(unwinder, &unwinder->registers[arch->return_address], STEP_CERTAIN);
}

/* Both architectures keep the caller's frame pointer and the return address side by side. */
static enum step step_by_frame_pointer(struct unwinder *unwinder)
{
	const struct arch *arch = unwinder->arch;
	uint64_t frame;

	if (!location_fetch(unwinder, &unwinder->registers[arch->fp], &frame) || frame % 8 ||
	    frame < current_sp(unwinder))
		return STEP_FAILED;
	memset(unwinder->registers, 0, sizeof(unwinder->registers));
	unwinder->registers[arch->fp] = (struct location){ IN_MEMORY, frame };
	unwinder->cfa = frame + 16;
	return return_to(unwinder, &(struct location){ IN_MEMORY, frame + 8 }, STEP_GUESSED);
}

/* Without CFI, two places are known to have no frame: an entry, and a bare system call stub. */
static bool is_frameless(const struct unwinder *unwinder, const struct mappings *mappings,
			 const struct code_address *frame)
{
	const struct symbol *symbol = module_function_at(frame->module, frame->address);
	const struct mapping *caller;
	uint8_t last[4];
	uint64_t top;

	if (symbol && symbol->address == frame->address)
		return true;
	if (module_read(frame->module, frame->address - sizeof(last), last, sizeof(last)) !=
		    sizeof(last) ||
	    !unwinder->arch->ends_in_syscall(last))
		return false;
	if (!unwinder->arch->call_push)
		return true;
	if (!unwinder->copy->read(unwinder->copy->context, current_sp(unwinder), &top))
		return false;
	caller = mapping_at(mappings, top);
	return caller && may_follow_call(caller->module, top - caller->bias);
}

static enum step step_frameless(struct unwinder *unwinder)
{
	const struct arch *arch = unwinder->arch;
	struct location top = { IN_MEMORY, current_sp(unwinder) };

	unwinder->cfa = top.number + arch->call_push;
	return return_to(unwinder,
			 arch->call_push ? &top : &unwinder->registers[arch->return_address],
			 STEP_GUESSED);
}

/* makecontext, and its like, plant the start of a function as the return address. */
static bool starts_fiber(const struct code_address *frame)
{
	const struct code_range *range = module_range_at(frame->module, frame->address);

	return range && range->start == frame->address;
}

static bool is_return_address(const struct code_address *frame)
{
	const struct frame_rule *rule = cfi_rule_at(frame->module, frame->address - 1);

	return (rule && (rule->signal_frame || rule->outermost)) ||
	       may_follow_call(frame->module, frame->address);
}

/* *RETURNED comes back false if the caller was interrupted by a signal, and made no call. */
static enum step step(struct unwinder *unwinder, const struct mappings *mappings,
		      struct code_address *frame, bool *returned)
{
	const struct frame_rule *rule = NULL;

	if (frame->module && frame->module->arch != unwinder->arch)
		return STEP_FAILED;
	if (frame->module)
		rule = cfi_rule_at(frame->module, frame->address - frame->returned);
	*returned = !rule || !rule->signal_frame;
	if (rule) {
		frame->returned &= !rule->signal_frame;
		return step_by_rule(unwinder, rule, frame->returned);
	}
	if (frame->module && frame->returned && starts_fiber(frame)) {
		frame->returned = false;
		return STEP_OUTERMOST;
	}
	if (frame->module && !frame->returned && is_frameless(unwinder, mappings, frame))
		return step_frameless(unwinder);
	return step_by_frame_pointer(unwinder);
}

static void start(struct unwinder *unwinder)
{
	const struct arch *arch = unwinder->arch;
	const uint64_t *registers = unwinder->copy->registers;

	for (unsigned i = 0; i < arch->register_count; i++)
		if ((int)i != arch->pc)
			unwinder->registers[i] = (struct location){ IN_PT_REGS, arch->pt_regs[i] };
	unwinder->pc = registers[arch->pt_regs_pc / sizeof(uint64_t)];
	unwinder->first_sp = registers[arch->pt_regs[arch->sp] / sizeof(uint64_t)];
	unwinder->registers[arch->sp] = (struct location){ IS_VALUE, unwinder->first_sp };
}

void unwind(const struct mappings *mappings, const struct stack_copy *copy,
	    struct unwound_stack *stack)
{
	struct unwinder unwinder = { .arch = ARCH_NATIVE, .copy = copy, .stack = stack };
	size_t good_frames = 0, good_inputs = 0;
	enum step last = STEP_CERTAIN;
	bool returned = false;

	stack->frame_count = stack->input_count = 0;
	stack->unknown_code = stack->has_gap = false;
	start(&unwinder);
	while (last >= STEP_CERTAIN && stack->frame_count < UNWIND_MAX_FRAMES) {
		const struct mapping *mapping = mapping_at(mappings, unwinder.pc - returned);
		struct frame_extent *extent = &stack->extents[stack->frame_count];
		struct code_address *frame = &stack->frames[stack->frame_count++];

		extent->pc = unwinder.pc;
		*frame = (struct code_address){ mapping ? mapping->module : NULL,
						unwinder.pc - (mapping ? mapping->bias : 0),
						returned };
		/* A chain of guesses is believed once it leads back to a call in known code. */
		if (last == STEP_CERTAIN || (mapping && is_return_address(frame))) {
			good_frames = stack->frame_count;
			good_inputs = stack->input_count;
		} else if (mapping) {
			break;
		}
		stack->unknown_code |= !mapping;
		last = step(&unwinder, mappings, frame, &returned);
		extent->end = unwinder.frame_end;
	}
	stack->complete = last == STEP_OUTERMOST;
	stack->has_gap &= last == STEP_FAILED;
	/* What a failed step read may be junk, which would make every such stack look new. */
	if (!stack->complete) {
		stack->frame_count = good_frames;
		stack->input_count = good_inputs;
	}
}
