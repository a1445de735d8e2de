/* Instructions all have four bytes, so a few masks tell what we need. */
#include "binary/arch.h"

#include <elf.h>
#include <string.h>

enum {
	FP = 29,
	LR = 30,
	SP = 31,
	REGISTER_COUNT
};

#define NOP 0xd503201f
#define SVC_0 0xd4000001

static const uint16_t pt_regs[REGISTER_COUNT] = { 0,   8,   16,	 24,  32,  40,	48,  56,
						  64,  72,  80,	 88,  96,  104, 112, 120,
						  128, 136, 144, 152, 160, 168, 176, 184,
						  192, 200, 208, 216, 224, 232, 240, 248 };

static uint32_t word_at(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

/* The signed field of BITS bits at bit SHIFT, as a distance in instructions from ADDRESS. */
static uint64_t relative(uint64_t address, uint32_t word, unsigned shift, unsigned bits)
{
	uint64_t field = word >> shift & ((1U << bits) - 1), sign = 1ULL << (bits - 1);

	return address + 4 * ((field ^ sign) - sign);
}

static bool decode_branch(uint32_t word, struct instruction *instruction)
{
	bool too_new = false;

	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		instruction->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		instruction->target = relative(instruction->address, word, 0, 26);
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
		instruction->flow = FLOW_BRANCH; /* b.cond, cbz, cbnz */
		instruction->target = relative(instruction->address, word, 5, 19);
		too_new = (word & 0xff000010) == 0x54000010; /* bc.cond */
	} else if ((word & 0x7e000000) == 0x36000000) {	     /* tbz, tbnz */
		instruction->flow = FLOW_BRANCH;
		instruction->target = relative(instruction->address, word, 5, 14);
	} else if ((word & 0xfe9f0000) == 0xd61f0000) { /* br, blr, ret */
		static const enum flow flows[] = { FLOW_INDIRECT_JUMP, FLOW_CALL, FLOW_RETURN,
						   FLOW_TRAP };

		instruction->flow = flows[word >> 21 & 3];
		instruction->jump_register = (word >> 5 & 31) + 1;
		too_new = word & 0x800;
	} else {
		return false;
	}
	/* The kernel simulates plain branches, and rejects newer kinds such as retaa. */
	instruction->probeable = instruction->emulated = !too_new;
	return true;
}

static bool decode_system(uint32_t word, struct instruction *instruction)
{
	if (word == NOP) {
		instruction->padding = instruction->plain = instruction->probeable = true;
	} else if ((word & 0xffffff3f) == 0xd503241f || (word & 0xffffffbf) == 0xd503233f) {
		/* bti; or paciasp and pacibsp, which change the return address */
		instruction->indirect_target = instruction->probeable = true;
		instruction->plain = (word & 0xffffff3f) == 0xd503241f;
	} else if ((word & 0xffe0001f) == 0xd4200000 || word >> 16 == 0) { /* brk, udf */
		instruction->flow = FLOW_TRAP;
	} else if ((word & 0xffffffbf) == 0xd50323bf) { /* autiasp, autibsp */
		instruction->probeable = true;
	} else if ((word & 0x1c000000) == 0x14000000) {
		/* Reading the thread pointer is the one other that is common and can be stepped. */
		instruction->probeable = (word & ~31U) == 0xd53bd040;
	} else {
		return false;
	}
	return true;
}

static void decode_data(uint32_t word, struct instruction *instruction)
{
	unsigned written = word & 31;
	bool immediate = (word & 0x1c000000) == 0x10000000;
	bool compares = (word & 0x3f00001f) == 0x3100001f || (word & 0x3f00001f) == 0x2b00001f;

	/* Exclusive accesses, and the copy and set sequences, cannot be stepped. */
	instruction->probeable =
		(word & 0x3f000000) != 0x08000000 && (word & 0x3b200c00) != 0x19000400;
	instruction->emulated = (word & 0x1f000000) == 0x10000000; /* adr, adrp */
	/* ldr x16, [x28, #16] */
	instruction->checks_go_stack = (word & 0xfffffbe0) == 0xf9400b80;
	if (!immediate && (word & 0x0e000000) != 0x0a000000)
		return;
	instruction->plain = compares || written < LR;
	if (compares)
		return;
	instruction->written_register = written + 1;
	instruction->writes_argument = written < 8;
	instruction->writes_result = written == 0;
	instruction->adds_registers = (word & 0xff000000) == 0x8b000000;
	if ((word & 0xbf8003ff) == 0x910003ff) { /* add or sub sp, sp, #n */
		int32_t amount = (int32_t)(word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0);

		instruction->sp_change = word >> 30 & 1 ? -amount : amount;
		instruction->plain = true;
	}
}

static void describe_polling(uint32_t word, struct instruction *instruction)
{
	/* ldr with an offset; ldar, ldxr and ldaxr */
	bool loads = (word & 0x3fc00000) == 0x39400000 || (word & 0x3f600000) == 0x08400000;
	/* swp; cas */
	bool swaps = (word & 0x3f20fc00) == 0x38208000 || (word & 0x3fa07c00) == 0x08a07c00;

	/* yield, wfe, and the isb that Rust spins on */
	instruction->spin_hint = word == 0xd503203f || word == 0xd503205f || word == 0xd5033fdf;
	/* cmp; and or tst with a constant */
	instruction->polls = loads || swaps ||
			     (instruction->plain && !instruction->written_register) ||
			     (word & 0x1f800000) == 0x12000000;
	if (loads || swaps)
		instruction->base_register = (word >> 5 & 31) + 1;
	/* A load into its own base follows a pointer. */
	if (loads && (word & 31) + 1 == instruction->base_register)
		instruction->polls = false;
}

static bool decode(struct code_bytes code, struct instruction *instruction)
{
	uint32_t word;

	if (code.size < sizeof(word))
		return false;
	word = word_at(code.bytes);
	*instruction = (struct instruction){ .address = code.address, .size = sizeof(word) };
	instruction->operation = word >> 24; /* coarse, but free of operands */
	if (!decode_branch(word, instruction) && !decode_system(word, instruction))
		decode_data(word, instruction);
	describe_polling(word, instruction);
	return true;
}

static uint64_t peek(struct code_bytes code, bool call)
{
	struct instruction branch = { .address = code.address };

	if (code.size < 4 || !decode_branch(word_at(code.bytes), &branch))
		return 0;
	return (branch.flow == FLOW_CALL) == call ? branch.target : 0;
}

static uint64_t peek_call(struct code_bytes code)
{
	return peek(code, true);
}

static uint64_t peek_jump(struct code_bytes code)
{
	return peek(code, false);
}

static bool is_return_thunk(struct code_bytes code)
{
	(void)code;
	return false;
}

static bool may_end_in_call(const uint8_t last[8])
{
	struct instruction branch = { 0 };

	return decode_branch(word_at(last + 4), &branch) && branch.flow == FLOW_CALL;
}

static bool ends_in_syscall(const uint8_t last[4])
{
	return word_at(last) == SVC_0;
}

/* 5, x1, [sp] or [x29, -20]. */
static bool parse_operand(const char *text, struct arg_location *location)
{
	bool memory = text[0] == '[';
	unsigned long number = SP;
	char *rest;

	text += memory;
	if (!strncmp(text, "sp", 2)) {
		text += 2;
	} else if ((text[0] == 'x' || text[0] == 'w') && text[1] >= '0' && text[1] <= '9') {
		number = strtoul(text + 1, &rest, 10);
		text = rest;
	} else {
		location->place = ARG_CONSTANT;
		location->value = strtoll(text + (text[0] == '#'), &rest, 0);
		return !memory && rest > text && !*rest;
	}
	if (number > SP)
		return false;
	location->place = memory ? ARG_MEMORY : ARG_REGISTER;
	location->register_offset = pt_regs[number];
	if (memory && text[0] == ',') {
		location->value = strtoll(text + strspn(text, ", #"), &rest, 0);
		text = rest;
	}
	return !strcmp(text, memory ? "]" : "");
}

const struct arch arch_arm64 = {
	.register_count = REGISTER_COUNT,
	.sp = SP,
	.fp = FP,
	.return_address = LR,
	.pc = -1,
	.pt_regs = pt_regs,
	.pt_regs_pc = 256,
	.call_push = 0,
	.alignment = 4,
	.code_address_mask = (1ULL << 48) - 1,
	.arguments = { 8, { 0, 1, 2, 3, 4, 5, 6, 7 } },
	.go_arguments = { 9, { 0, 1, 2, 3, 4, 5, 6, 7, 8 } },
	.irelative = R_AARCH64_IRELATIVE,
	.jump_slot = R_AARCH64_JUMP_SLOT,
	.glob_dat = R_AARCH64_GLOB_DAT,
	.decode = decode,
	.peek_call = peek_call,
	.peek_jump = peek_jump,
	.is_return_thunk = is_return_thunk,
	.may_end_in_call = may_end_in_call,
	.ends_in_syscall = ends_in_syscall,
	.parse_operand = parse_operand,
};
