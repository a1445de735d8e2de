#include "binary/registers.h"

#include <dwarf.h>

#define MAX_OPERANDS 16
#define MAX_STACK_SIZE (1ULL << 30)

static bool record(struct unwinder *unwinder, bool in_register, uint32_t offset, uint64_t value)
{
	struct unwound_stack *stack = unwinder->stack;

	if (stack->input_count == UNWIND_MAX_INPUTS)
		return false;
	stack->inputs[stack->input_count++] = (struct unwind_input){
		.in_register = in_register,
		.points_to_stack = value - unwinder->first_sp < MAX_STACK_SIZE,
		.offset = offset,
		.value = value,
	};
	return true;
}

/* All but a return address is fetched to find a place on the stack. */
static void note_gap(struct unwinder *unwinder, uint32_t offset)
{
	struct unwound_stack *stack = unwinder->stack;

	if (stack->has_gap)
		return;
	stack->has_gap = true;
	stack->gap =
		(struct unwind_input){ .points_to_stack = !unwinder->wants_pc, .offset = offset };
	stack->inputs_before_gap = stack->input_count;
	unwinder->frame_end = offset + sizeof(uint64_t);
}

bool location_fetch(struct unwinder *unwinder, struct location *location, uint64_t *value)
{
	const struct stack_copy *copy = unwinder->copy;
	uint64_t offset = location->number - unwinder->first_sp;

	switch (location->kind) {
	case NOWHERE:
		return false;
	case IS_VALUE:
		*value = location->number;
		return true;
	case IN_PT_REGS:
		*value = copy->registers[location->number / sizeof(uint64_t)];
		if (!record(unwinder, true, location->number, *value))
			return false;
		break;
	case IN_MEMORY:
		if (offset >= MAX_STACK_SIZE)
			return false;
		if (!copy->read(copy->context, location->number, value)) {
			note_gap(unwinder, offset);
			return false;
		}
		if (!record(unwinder, false, offset, *value))
			return false;
		break;
	}
	*location = (struct location){ IS_VALUE, *value };
	return true;
}

static bool read_register(struct unwinder *unwinder, uint64_t number, uint64_t addend,
			  uint64_t *value)
{
	if (number >= unwinder->arch->register_count)
		return false;
	if ((int)number == unwinder->arch->pc)
		*value = unwinder->pc;
	else if (!location_fetch(unwinder, &unwinder->registers[number], value))
		return false;
	*value += addend;
	return true;
}

/* False also if OP is not one that pushes a value without taking any. */
static bool produce(struct unwinder *unwinder, const struct cfi_op *op, uint64_t *value)
{
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return read_register(unwinder, op->atom - DW_OP_breg0, op->number, value);
	if (op->atom == DW_OP_bregx)
		return read_register(unwinder, op->number, op->number2, value);
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = op->atom - DW_OP_lit0;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else if (op->atom == DW_OP_call_frame_cfa)
		*value = unwinder->cfa;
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

struct location location_evaluate(struct unwinder *unwinder, const struct frame_rule *rule,
				  struct cfi_expression expression)
{
	const struct cfi_op *op = rule->ops.items + expression.first, *end = op + expression.count;
	const struct location nowhere = { NOWHERE, 0 };
	uint64_t operands[MAX_OPERANDS];
	size_t depth = 0;

	if (expression.count == 1 && op->atom == DW_OP_regx)
		return op->number < unwinder->arch->register_count ? unwinder->registers[op->number]
								   : nowhere;
	for (; op < end; op++) {
		uint64_t *top = depth ? &operands[depth - 1] : NULL;

		if (top && op->atom == DW_OP_stack_value)
			return (struct location){ IS_VALUE, *top };
		if (top && op->atom == DW_OP_plus_uconst) {
			*top += op->number;
		} else if (top && op->atom == DW_OP_deref) {
			if (!location_fetch(unwinder, &(struct location){ IN_MEMORY, *top }, top))
				return nowhere;
		} else if (depth >= 2 && combine(op->atom, top - 1, *top)) {
			depth--;
		} else if (depth < MAX_OPERANDS && produce(unwinder, op, &operands[depth])) {
			depth++;
		} else {
			return nowhere;
		}
	}
	return depth ? (struct location){ IN_MEMORY, operands[depth - 1] } : nowhere;
}
