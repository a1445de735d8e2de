#include "binary/machine.h"

#include <dwarf.h>

#define MAX_OPERANDS 16
#define MAX_STACK_SIZE (1ULL << 30)

static bool record(struct machine *machine, bool in_register, uint32_t offset, uint64_t value)
{
	struct unwound_stack *stack = machine->stack;

	if (stack->input_count == UNWIND_MAX_INPUTS)
		return false;
	stack->inputs[stack->input_count++] = (struct unwind_input){
		.in_register = in_register,
		.points_to_stack = value - machine->first_sp < MAX_STACK_SIZE,
		.offset = offset,
		.value = value,
	};
	return true;
}

bool machine_fetch(struct machine *machine, struct location *location, uint64_t *value)
{
	const struct stack_copy *copy = machine->copy;
	uint64_t offset = location->number - machine->first_sp;

	switch (location->kind) {
	case NOWHERE:
		return false;
	case IS_VALUE:
		*value = location->number;
		return true;
	case IN_PT_REGS:
		*value = copy->registers[location->number / sizeof(uint64_t)];
		if (!record(machine, true, location->number, *value))
			return false;
		break;
	case IN_MEMORY:
		if (offset >= MAX_STACK_SIZE ||
		    !copy->read(copy->context, location->number, value) ||
		    !record(machine, false, offset, *value))
			return false;
		break;
	}
	*location = (struct location){ IS_VALUE, *value };
	return true;
}

static bool read_register(struct machine *machine, uint64_t number, uint64_t addend,
			  uint64_t *value)
{
	if (number >= machine->arch->register_count)
		return false;
	if ((int)number == machine->arch->pc)
		*value = machine->pc;
	else if (!machine_fetch(machine, &machine->registers[number], value))
		return false;
	*value += addend;
	return true;
}

/* False also if OP is not one that pushes a value without taking any. */
static bool produce(struct machine *machine, const struct cfi_op *op, uint64_t *value)
{
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return read_register(machine, op->atom - DW_OP_breg0, op->number, value);
	if (op->atom == DW_OP_bregx)
		return read_register(machine, op->number, op->number2, value);
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = op->atom - DW_OP_lit0;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else if (op->atom == DW_OP_call_frame_cfa)
		*value = machine->cfa;
	else
		return false;
	return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_or:
		*left |= right;
		return true;
	case DW_OP_shl:
		*left = right < 64 ? *left << right : 0;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	case DW_OP_drop:
		return true;
	default:
		return false;
	}
}

struct location machine_evaluate(struct machine *machine, const struct frame_rule *rule,
				 struct cfi_expression expression)
{
	const struct cfi_op *op = rule->ops.items + expression.first, *end = op + expression.count;
	const struct location nowhere = { NOWHERE, 0 };
	uint64_t operands[MAX_OPERANDS];
	size_t depth = 0;

	if (expression.count == 1 && op->atom == DW_OP_regx)
		return op->number < machine->arch->register_count ? machine->registers[op->number]
								  : nowhere;
	for (; op < end; op++) {
		uint64_t *top = depth ? &operands[depth - 1] : NULL;

		if (top && op->atom == DW_OP_stack_value)
			return (struct location){ IS_VALUE, *top };
		if (top && op->atom == DW_OP_plus_uconst) {
			*top += op->number;
		} else if (top && op->atom == DW_OP_deref) {
			if (!machine_fetch(machine, &(struct location){ IN_MEMORY, *top }, top))
				return nowhere;
		} else if (depth >= 2 && combine(op->atom, top - 1, *top)) {
			depth--;
		} else if (depth < MAX_OPERANDS && produce(machine, op, &operands[depth])) {
			depth++;
		} else {
			return nowhere;
		}
	}
	return depth ? (struct location){ IN_MEMORY, operands[depth - 1] } : nowhere;
}
