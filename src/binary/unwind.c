#include "binary/body.h"
#include "binary/machine.h"

#include <string.h>

enum step {
	STEP_FAILED,
	STEP_OUTERMOST,
	STEP_CERTAIN,
	STEP_GUESSED
};

static uint64_t current_sp(const struct machine *machine)
{
	return machine->registers[machine->arch->sp].number;
}

static enum step return_to(struct machine *machine, struct location *location, enum step step)
{
	if (!machine_fetch(machine, location, &machine->pc))
		return STEP_FAILED;
	machine->pc &= machine->arch->code_address_mask;
	machine->registers[machine->arch->sp] = (struct location){ IS_VALUE, machine->cfa };
	if (machine->pc)
		return step;
	return step == STEP_CERTAIN ? STEP_OUTERMOST : STEP_FAILED;
}

static enum step step_by_rule(struct machine *machine, const struct frame_rule *rule, bool returned)
{
	const struct arch *arch = machine->arch;
	struct location caller[ARCH_MAX_REGISTERS], cfa;
	uint64_t sp = current_sp(machine);

	if (rule->outermost)
		return STEP_OUTERMOST;
	cfa = machine_evaluate(machine, rule, rule->cfa);
	/* Only a signal can change stacks, and only a function that has made no call can be flat.
	 */
	if (cfa.kind == NOWHERE || (!rule->signal_frame && cfa.number < sp + returned))
		return STEP_FAILED;
	machine->cfa = cfa.number;
	for (unsigned i = 0; i < arch->register_count; i++) {
		if (rule->registers[i].count && i != arch->sp)
			caller[i] = machine_evaluate(machine, rule, rule->registers[i]);
		else
			caller[i] = machine->registers[i];
		/* In an epilogue, the rule still names the slot of a register already popped. */
		if (rule->registers[i].count && caller[i].kind == IN_MEMORY &&
		    caller[i].number < sp)
			caller[i] = machine->registers[i];
	}
	memcpy(machine->registers, caller, arch->register_count * sizeof(caller[0]));
	return return_to(machine, &machine->registers[arch->return_address], STEP_CERTAIN);
}

/* Both architectures keep the caller's frame pointer and the return address side by side. */
static enum step step_by_frame_pointer(struct machine *machine)
{
	const struct arch *arch = machine->arch;
	uint64_t frame;

	if (!machine_fetch(machine, &machine->registers[arch->fp], &frame) || frame % 8 ||
	    frame < current_sp(machine))
		return STEP_FAILED;
	memset(machine->registers, 0, sizeof(machine->registers));
	machine->registers[arch->fp] = (struct location){ IN_MEMORY, frame };
	machine->cfa = frame + 16;
	return return_to(machine, &(struct location){ IN_MEMORY, frame + 8 }, STEP_GUESSED);
}

/* Without CFI, two places are known to have no frame: an entry, and a bare system call stub. */
static bool is_frameless(const struct machine *machine, const struct process *process,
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
	    !machine->arch->ends_in_syscall(last))
		return false;
	if (!machine->arch->call_push)
		return true;
	if (!machine->copy->read(machine->copy->context, current_sp(machine), &top))
		return false;
	caller = process_mapping_at(process, top);
	return caller && may_follow_call(caller->module, top - caller->bias);
}

static enum step step_frameless(struct machine *machine)
{
	const struct arch *arch = machine->arch;
	struct location top = { IN_MEMORY, current_sp(machine) };

	machine->cfa = top.number + arch->call_push;
	return return_to(machine,
			 arch->call_push ? &top : &machine->registers[arch->return_address],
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
static enum step step(struct machine *machine, const struct process *process,
		      struct code_address *frame, bool *returned)
{
	const struct frame_rule *rule = NULL;

	if (frame->module && frame->module->arch != machine->arch)
		return STEP_FAILED;
	if (frame->module)
		rule = cfi_rule_at(frame->module, frame->address - frame->returned);
	*returned = !rule || !rule->signal_frame;
	if (rule) {
		frame->returned &= !rule->signal_frame;
		return step_by_rule(machine, rule, frame->returned);
	}
	if (frame->module && frame->returned && starts_fiber(frame)) {
		frame->returned = false;
		return STEP_OUTERMOST;
	}
	if (frame->module && !frame->returned && is_frameless(machine, process, frame))
		return step_frameless(machine);
	return step_by_frame_pointer(machine);
}

static void start(struct machine *machine)
{
	const struct arch *arch = machine->arch;
	const uint64_t *registers = machine->copy->registers;

	for (unsigned i = 0; i < arch->register_count; i++)
		if ((int)i != arch->pc)
			machine->registers[i] = (struct location){ IN_PT_REGS, arch->pt_regs[i] };
	machine->pc = registers[arch->pt_regs_pc / sizeof(uint64_t)];
	machine->first_sp = registers[arch->pt_regs[arch->sp] / sizeof(uint64_t)];
	machine->registers[arch->sp] = (struct location){ IS_VALUE, machine->first_sp };
}

void unwind(const struct process *process, const struct stack_copy *copy,
	    struct unwound_stack *stack)
{
	struct machine machine = { .arch = ARCH_NATIVE, .copy = copy, .stack = stack };
	size_t good_frames = 0, good_inputs = 0;
	enum step last = STEP_CERTAIN;
	bool returned = false;

	stack->frame_count = stack->input_count = 0;
	stack->unknown_code = false;
	start(&machine);
	while (last >= STEP_CERTAIN && stack->frame_count < UNWIND_MAX_FRAMES) {
		const struct mapping *mapping = process_mapping_at(process, machine.pc - returned);
		struct code_address *frame = &stack->frames[stack->frame_count++];

		*frame = (struct code_address){ mapping ? mapping->module : NULL,
						machine.pc - (mapping ? mapping->bias : 0),
						returned };
		/* A chain of guesses is believed once it leads back to a call in known code. */
		if (last == STEP_CERTAIN || (mapping && is_return_address(frame))) {
			good_frames = stack->frame_count;
			good_inputs = stack->input_count;
		} else if (mapping) {
			break;
		}
		stack->unknown_code |= !mapping;
		last = step(&machine, process, frame, &returned);
	}
	stack->complete = last == STEP_OUTERMOST;
	/* What a failed step read may be junk, which would make every such stack look new. */
	if (!stack->complete) {
		stack->frame_count = good_frames;
		stack->input_count = good_inputs;
	}
}
