#include "binary/getter.h"

#include <string.h>

/* Register 31 is the zero register or the stack pointer, and reads as 0 either way. */
static enum getter_state assign(struct getter *getter, uint32_t word, uint64_t value, bool is_wide)
{
	if (word % 32 != 31)
		getter->registers[word % 32] = is_wide ? value : (uint32_t)value;
	return GETTER_RUNS;
}

static enum getter_state load(struct getter *getter, uint32_t word, uint64_t scaled_offset)
{
	unsigned size = 1U << (word >> 30);
	uint64_t address = getter->registers[word >> 5 & 31] + scaled_offset * size, value;

	return getter_load(getter, address, size, &value) == GETTER_RUNS
		       ? assign(getter, word, value, true)
		       : GETTER_FAULTED;
}

static enum getter_state branch(struct getter *getter, uint32_t word,
				const struct instruction *instruction)
{
	uint64_t tested = getter->registers[word % 32];

	if (instruction->flow == FLOW_INDIRECT_JUMP) {
		getter->pc = getter->registers[word >> 5 & 31];
		return GETTER_RUNS;
	}
	if (instruction->flow == FLOW_BRANCH && (word & 0x7e000000) != 0x34000000)
		return GETTER_DOES_MORE; /* no cbz or cbnz */
	if (instruction->flow == FLOW_JUMP ||
	    ((word >> 31 ? tested : (uint32_t)tested) != 0) == (word >> 24 & 1))
		getter->pc = instruction->target;
	return GETTER_RUNS;
}

static uint64_t page_of(uint32_t word, uint64_t address)
{
	uint64_t pages = (word >> 3 & 0x1ffffc) | (word >> 29 & 3), sign = 1 << 20;

	return (address & ~0xfffULL) + (((pages ^ sign) - sign) << 12);
}

enum getter_state getter_step_arm64(struct getter *getter, struct code_bytes code)
{
	struct instruction instruction;
	uint64_t number, first;
	uint32_t word;

	if (!arch_arm64.decode(code, &instruction))
		return GETTER_DOES_MORE;
	memcpy(&word, code.bytes, sizeof(word));
	number = word >> 10 & 0xfff;
	first = getter->registers[word >> 5 & 31];
	getter->pc += sizeof(word);
	if (instruction.flow == FLOW_RETURN)
		return GETTER_RETURNED;
	if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH ||
	    instruction.flow == FLOW_INDIRECT_JUMP)
		return branch(getter, word, &instruction);
	if ((word & 0xfffff01f) == 0xd503201f) /* a hint, such as bti */
		return GETTER_RUNS;
	if ((word & 0x3fc00000) == 0x39400000) /* ldr */
		return load(getter, word, number);
	if ((word & 0x3ffffc00) == 0x08dffc00) /* ldar */
		return load(getter, word, 0);
	if ((word & 0x9f000000) == 0x90000000) /* adrp */
		return assign(getter, word, page_of(word, code.address), true);
	if ((word & 0x7f800000) == 0x11000000) /* add of a number */
		return assign(getter, word, first + (number << (word >> 22 & 1) * 12), word >> 31);
	if ((word & 0x7fe0ffe0) == 0x2a0003e0) /* mov of a register */
		return assign(getter, word, getter->registers[word >> 16 & 31], word >> 31);
	if ((word & 0x7fe00000) == 0x52800000) /* mov of a number */
		return assign(getter, word, word >> 5 & 0xffff, true);
	if ((word & 0x9ffffc00) == 0x12001c00 &&
	    (word >> 29 == 0 || word >> 29 == 3)) { /* and 255 */
		getter->is_zero = word >> 29 ? !(uint8_t)first : getter->is_zero;
		return assign(getter, word, (uint8_t)first, true);
	}
	if ((word & 0xffffffe0) == 0x1a9f07e0) /* cset ne */
		return assign(getter, word, !getter->is_zero, true);
	return GETTER_DOES_MORE;
}
