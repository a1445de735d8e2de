#include "binary/x86_encoding.h"

#include <string.h>

#define IS_ONE_OF(byte, bytes) (memchr(bytes, byte, sizeof(bytes) - 1) != NULL)

enum {
	MAP_0F = 1,
	MAP_0F38 = 2,
	MAP_0F3A = 3,
	MAP_HALF_FLOAT = 5,
	MAP_HALF_FLOAT_38 = 6,
	MAP_XOP_BYTE = 8,
	MAP_XOP = 9,
	MAP_XOP_DWORD = 10
};

static size_t count_prefixes(const uint8_t *bytes, size_t size)
{
	size_t count = 0;

	while (count < size &&
	       IS_ONE_OF(bytes[count], "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"))
		count++;
	return count;
}

/* Ends an instruction whose ModRM byte is AT. */
static bool finish_operands(struct code_bytes code, size_t at, size_t immediate,
			    struct instruction *instruction)
{
	unsigned mode, base;
	size_t size = at + 1 + immediate;

	if (at >= code.size)
		return false;
	mode = code.bytes[at] >> 6;
	base = code.bytes[at] & 7;
	if (mode != 3 && base == 4) {
		if (at + 1 >= code.size)
			return false;
		base = code.bytes[at + 1] & 7;
		size++;
	}
	if (mode == 1)
		size += 1;
	else if (mode == 2 || (mode == 0 && base == 5))
		size += 4;
	instruction->size = size;
	instruction->loads = mode != 3;
	return size <= code.size && size <= ARCH_MAX_INSTRUCTION;
}

/* The size of a VEX, EVEX or XOP prefix, or 0. */
static size_t vector_prefix(const uint8_t *bytes, size_t size, unsigned *map)
{
	if (size < 3)
		return 0;
	*map = bytes[0] == 0xc5 ? MAP_0F : bytes[1] & (bytes[0] == 0x62 ? 0x07 : 0x1f);
	if (bytes[0] == 0xc5)
		return 2;
	if (bytes[0] == 0xc4 || (bytes[0] == 0x8f && *map >= MAP_XOP_BYTE))
		return 3;
	return bytes[0] == 0x62 ? 4 : 0;
}

bool x86_is_vector(struct code_bytes code)
{
	size_t start = count_prefixes(code.bytes, code.size);
	unsigned map;

	return vector_prefix(code.bytes + start, code.size - start, &map);
}

/* -1 for a map that we do not know, such as that of APX. */
static int vector_immediate(uint8_t escape, unsigned map, uint8_t opcode)
{
	if (escape == 0x8f)
		return map == MAP_XOP_BYTE ? 1 : map == MAP_XOP ? 0 : map == MAP_XOP_DWORD ? 4 : -1;
	if (map == MAP_0F)
		return IS_ONE_OF(opcode, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6");
	if (map == MAP_0F38 ||
	    (escape == 0x62 && (map == MAP_HALF_FLOAT || map == MAP_HALF_FLOAT_38)))
		return 0;
	return map == MAP_0F3A ? 1 : -1;
}

/* Moves, arithmetic and shuffles that cannot write a general register. */
static bool writes_only_vectors(unsigned map, uint8_t opcode)
{
	if (map == MAP_0F38)
		return opcode < 0xe0 && opcode != 0x49 && opcode != 0x4b;
	if (map == MAP_0F3A)
		return opcode < 0x14 || (opcode > 0x17 && opcode < 0x60);
	return map == MAP_0F && !IS_ONE_OF(opcode, "\x2c\x2d\x50\x78\x79\x7e\x93\xae\xc5\xd7\xf7");
}

/*
 * None of these is probeable: the kernel looks a vector opcode up as if it were a plain one, so it
 * rejects some, and takes others for jumps and skips them.
 */
bool x86_decode_vector(struct code_bytes code, struct instruction *instruction)
{
	size_t start = count_prefixes(code.bytes, code.size), at;
	unsigned map;
	int immediate;

	at = start + vector_prefix(code.bytes + start, code.size - start, &map);
	if (at == start || at >= code.size)
		return false;
	immediate = vector_immediate(code.bytes[start], map, code.bytes[at]);
	instruction->plain = writes_only_vectors(map, code.bytes[at]);
	/* vzeroupper and vzeroall have no operands. */
	if (map == MAP_0F && code.bytes[at] == 0x77 && at < ARCH_MAX_INSTRUCTION) {
		instruction->size = at + 1;
		return true;
	}
	if (immediate < 0 || !finish_operands(code, at + 1, immediate, instruction))
		return false;
	instruction->stores = instruction->stores_far = instruction->loads;
	return true;
}

/* Groups that keep gaining members, all with a ModRM byte: CET, GFNI, SHA, WAITPKG and so on. */
bool x86_decode_recent(struct code_bytes code, struct instruction *instruction)
{
	size_t at = count_prefixes(code.bytes, code.size);
	uint8_t opcode;

	if (at < code.size && (code.bytes[at] & 0xf0) == 0x40)
		at++;
	if (at + 2 >= code.size || code.bytes[at] != 0x0f)
		return false;
	opcode = code.bytes[at + 1];
	if (opcode == 0x38 || opcode == 0x3a)
		return finish_operands(code, at + 3, opcode == 0x3a, instruction);
	if (opcode == 0xb9 || opcode == 0xff)
		instruction->flow = FLOW_TRAP;
	return IS_ONE_OF(opcode, "\x01\x0d\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f\xae\xb9\xc7\xff") &&
	       finish_operands(code, at + 2, 0, instruction);
}

static bool is_short_jump(uint8_t opcode)
{
	return (opcode & 0xf0) == 0x70 || opcode == 0xeb;
}

/* What arch/x86/kernel/uprobes.c turns down: invalid, privileged and trapping instructions. */
static bool kernel_rejects(uint8_t opcode)
{
	return IS_ONE_OF(opcode, "\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x60\x61\x62\x6c\x6d"
				 "\x6e\x6f\x82\x8e\x9a\xcc\xcd\xce\xcf\xd4\xd5\xd6\xe4\xe5\xe6\xe7"
				 "\xea\xec\xed\xee\xef\xf1\xf4\xfa\xfb");
}

void x86_judge_for_uprobes(const uint8_t *bytes, struct instruction *instruction)
{
	size_t size = instruction->size, prefixes = count_prefixes(bytes, size), at = prefixes;
	bool branch;

	for (size_t i = 0; i < prefixes; i++) {
		instruction->has_lock_prefix |= bytes[i] == 0xf0;
		if (IS_ONE_OF(bytes[i], "\x26\x2e\x36\x3e\xf0") ||
		    (bytes[i] == 0x66 && instruction->flow != FLOW_NEXT))
			return;
	}
	if (at == size)
		return;
	if ((bytes[at] & 0xf0) == 0x40 && at + 1 < size)
		at++;
	/* Some kernels turn a probed long nop into a call, which overwrites the red zone. */
	if (kernel_rejects(bytes[at]) || instruction->flow == FLOW_TRAP ||
	    (instruction->padding && size > 1) || (bytes[at] == 0x90 && size > 1))
		return;
	branch = is_short_jump(bytes[at]) || bytes[at] == 0xe8 || bytes[at] == 0xe9 ||
		 (bytes[at] == 0x0f && at + 1 < size && (bytes[at + 1] & 0xf0) == 0x80);
	instruction->probeable = true;
	instruction->emulated =
		branch || bytes[0] == 0x90 ||
		((bytes[at] & 0xf8) == 0x50 && (!at || (at == 1 && bytes[0] == 0x41)));
}

static uint64_t near_target(struct code_bytes code, size_t opcode_size)
{
	int32_t distance;

	if (code.size < opcode_size + sizeof(distance))
		return 0;
	memcpy(&distance, code.bytes + opcode_size, sizeof(distance));
	return code.address + opcode_size + sizeof(distance) + distance;
}

uint64_t x86_peek_call(struct code_bytes code)
{
	/* The linker pads a call that it has made direct with a prefix. */
	if (code.size > 1 && code.bytes[0] == 0x67 && code.bytes[1] == 0xe8)
		return near_target(code, 2);
	return code.bytes[0] == 0xe8 ? near_target(code, 1) : 0;
}

uint64_t x86_peek_jump(struct code_bytes code)
{
	if (code.size < 2)
		return 0;
	if (is_short_jump(code.bytes[0]))
		return code.address + 2 + (int8_t)code.bytes[1];
	if (code.bytes[0] == 0x0f && (code.bytes[1] & 0xf0) == 0x80)
		return near_target(code, 2);
	return code.bytes[0] == 0xe9 ? near_target(code, 1) : 0;
}

bool x86_is_return_thunk(struct code_bytes code)
{
	/* call 2f; 1: pause; lfence; jmp 1b; 2: lea 8(%rsp), %rsp; ret */
	static const char thunk[] =
		"\xe8\x07\0\0\0\xf3\x90\x0f\xae\xe8\xeb\xf9\x48\x8d\x64\x24\x08\xc3";

	return code.size >= sizeof(thunk) - 1 && !memcmp(code.bytes, thunk, sizeof(thunk) - 1);
}

bool x86_may_end_in_call(const uint8_t last[8])
{
	for (size_t at = 0; at < 7; at++) {
		struct code_bytes code = { last + at, 8 - at, 0 };
		struct instruction call;

		if (last[at] == 0xff && (last[at + 1] & 0x38) == 0x10 &&
		    finish_operands(code, 1, 0, &call) && call.size == code.size)
			return true;
	}
	return last[3] == 0xe8;
}

bool x86_ends_in_syscall(const uint8_t last[4])
{
	return last[2] == 0x0f && last[3] == 0x05;
}
