#include "binary/getter.h"

#include <Zydis/Zydis.h>

/* NULL unless PART is the low end of a general register. They are kept by their DWARF numbers. */
static uint64_t *register_of(struct getter *getter, ZydisRegister part)
{
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	unsigned index = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part) -
			 ZYDIS_REGISTER_RAX;

	return index < ARRAY_LENGTH(numbers) &&
			       (part < ZYDIS_REGISTER_AH || part > ZYDIS_REGISTER_BH)
		       ? &getter->registers[numbers[index]]
		       : NULL;
}

static uint64_t low_bits(uint64_t value, unsigned bits)
{
	return bits < 64 ? value & ((1ULL << bits) - 1) : value;
}

/* The pc is that of the next instruction already. */
static enum getter_state value_of(struct getter *getter, const ZydisDecodedOperand *operand,
				  uint64_t *value)
{
	const uint64_t *base;

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		*value = operand->imm.value.u + (operand->imm.is_relative ? getter->pc : 0);
		return GETTER_RUNS;
	}
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		base = register_of(getter, operand->reg.value);
		*value = base ? low_bits(*base, operand->size) : 0;
		return base ? GETTER_RUNS : GETTER_DOES_MORE;
	}
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->size > 64 ||
	    operand->mem.index != ZYDIS_REGISTER_NONE || operand->mem.segment != ZYDIS_REGISTER_DS)
		return GETTER_DOES_MORE;
	base = operand->mem.base == ZYDIS_REGISTER_RIP ? &getter->pc
						       : register_of(getter, operand->mem.base);
	if (!base)
		return GETTER_DOES_MORE;
	*value = *base + (uint64_t)operand->mem.disp.value;
	return operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN
		       ? GETTER_RUNS
		       : getter_load(getter, *value, operand->size / 8, value);
}

static enum getter_state assign(struct getter *getter, const ZydisDecodedOperand *to,
				uint64_t value)
{
	uint64_t *whole =
		to->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_of(getter, to->reg.value) : NULL;

	/* A write to 8 or 16 bits keeps the rest. */
	if (whole)
		*whole = low_bits(value, to->size) |
			 (to->size < 32 ? *whole >> to->size << to->size : 0);
	return whole ? GETTER_RUNS : GETTER_DOES_MORE;
}

static enum getter_state compute(struct getter *getter, ZydisMnemonic mnemonic,
				 const ZydisDecodedOperand *operands)
{
	uint64_t left = 0, right = 0;
	enum getter_state state = value_of(getter, &operands[1], &right);

	if (state != GETTER_RUNS)
		return state;
	if (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVZX ||
	    mnemonic == ZYDIS_MNEMONIC_LEA)
		return assign(getter, operands, right);
	if (mnemonic == ZYDIS_MNEMONIC_MOVSXD)
		return assign(getter, operands, (uint64_t)(int64_t)(int32_t)right);
	state = value_of(getter, operands, &left);
	left = mnemonic == ZYDIS_MNEMONIC_TEST ? left & right : left ^ right;
	getter->is_zero = !low_bits(left, operands->size);
	return state == GETTER_RUNS && mnemonic == ZYDIS_MNEMONIC_XOR
		       ? assign(getter, operands, left)
		       : state;
}

enum getter_state getter_step_x86_64(struct getter *getter, struct code_bytes code)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.bytes, code.size, &insn, operands)))
		return GETTER_DOES_MORE;
	getter->pc += insn.length;
	switch (insn.mnemonic) {
	case ZYDIS_MNEMONIC_RET:
		return GETTER_RETURNED;
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_ENDBR64:
		return GETTER_RUNS;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_POP:
		/* Only a frame pointer may be saved, since there is no stack. */
		return operands->type == ZYDIS_OPERAND_TYPE_REGISTER &&
				       operands->reg.value == ZYDIS_REGISTER_RBP
			       ? GETTER_RUNS
			       : GETTER_DOES_MORE;
	case ZYDIS_MNEMONIC_JZ:
	case ZYDIS_MNEMONIC_JNZ:
		if (getter->is_zero != (insn.mnemonic == ZYDIS_MNEMONIC_JZ))
			return GETTER_RUNS;
		return value_of(getter, operands, &getter->pc);
	case ZYDIS_MNEMONIC_SETNZ:
		return assign(getter, operands, !getter->is_zero);
	case ZYDIS_MNEMONIC_JMP:
		return value_of(getter, operands, &getter->pc);
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_TEST:
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_XOR:
		return compute(getter, insn.mnemonic, operands);
	default:
		return GETTER_DOES_MORE;
	}
}
