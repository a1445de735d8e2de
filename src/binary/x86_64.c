#include "binary/arch.h"

#include <Zydis/Zydis.h>
#include <elf.h>
#include <string.h>

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	RIP,
	REGISTER_COUNT
};

#define IS_ONE_OF(byte, bytes) (memchr(bytes, byte, sizeof(bytes) - 1) != NULL)
#define ARGUMENT_REGISTERS (1 << RDI | 1 << RSI | 1 << RDX | 1 << RCX | 1 << R8 | 1 << R9)

static const uint16_t pt_regs[REGISTER_COUNT] = {
	[R15] = 0,  [R14] = 8,	 [R13] = 16,  [R12] = 24,  [RBP] = 32,	[RBX] = 40,
	[R11] = 48, [R10] = 56,	 [R9] = 64,   [R8] = 72,   [RAX] = 80,	[RCX] = 88,
	[RDX] = 96, [RSI] = 104, [RDI] = 112, [RIP] = 128, [RSP] = 152,
};

struct decoded {
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]; /* the implicit ones too */
};

/* The general register of which PART is a part, or -1. */
static int number_of(ZydisRegister part)
{
	static const uint8_t numbers[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
					   R8,	R9,  R10, R11, R12, R13, R14, R15 };
	unsigned index = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part) -
			 ZYDIS_REGISTER_RAX;

	return index < ARRAY_LENGTH(numbers) ? numbers[index] : -1;
}

static int number_named(const char *name)
{
	for (ZydisRegister part = ZYDIS_REGISTER_AL; part <= ZYDIS_REGISTER_R15; part++)
		if (!strcmp(name, ZydisRegisterGetString(part)))
			return number_of(part);
	return -1;
}

static enum flow flow_of(const struct decoded *decoded)
{
	bool direct = decoded->insn.raw.imm[0].is_relative;

	if (decoded->insn.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR &&
	    decoded->insn.mnemonic != ZYDIS_MNEMONIC_CALL)
		return FLOW_INDIRECT_JUMP;
	switch (decoded->insn.mnemonic) {
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
		return FLOW_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_TRAP;
	default:
		return direct ? FLOW_BRANCH : FLOW_NEXT;
	}
}

/* Moves and arithmetic, whose operands say all that they do. A division may trap. */
static bool only_computes(const ZydisDecodedInstruction *insn)
{
	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_BINARY:
		return insn->mnemonic != ZYDIS_MNEMONIC_DIV &&
		       insn->mnemonic != ZYDIS_MNEMONIC_IDIV;
	case ZYDIS_CATEGORY_BITBYTE:
	case ZYDIS_CATEGORY_BMI1:
	case ZYDIS_CATEGORY_BMI2:
	case ZYDIS_CATEGORY_CMOV:
	case ZYDIS_CATEGORY_CONVERT:
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_LOGICAL_FP:
	case ZYDIS_CATEGORY_POP:
	case ZYDIS_CATEGORY_ROTATE:
	case ZYDIS_CATEGORY_SETCC:
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_SSE:
		return true;
	default:
		return insn->mnemonic == ZYDIS_MNEMONIC_LEA ||
		       insn->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX ||
		       insn->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ||
		       insn->encoding == ZYDIS_INSTRUCTION_ENCODING_XOP;
	}
}

static void describe_memory(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operand,
			    struct instruction *instruction)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	int64_t displacement = memory->disp.value;
	bool near = memory->base == ZYDIS_REGISTER_RSP || memory->base == ZYDIS_REGISTER_RIP ||
		    (memory->base == ZYDIS_REGISTER_RBP && displacement < 0);
	bool stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

	if (memory->base == ZYDIS_REGISTER_RIP)
		instruction->reference = instruction->address + insn->length + displacement;
	if (!memory->base && memory->index && memory->scale == 8) {
		instruction->reference = displacement;
		instruction->indexes_reference = true;
	}
	if (insn->mnemonic == ZYDIS_MNEMONIC_LEA) {
		instruction->computes_reference = memory->base == ZYDIS_REGISTER_RIP;
		return;
	}
	instruction->loads |= !stores;
	instruction->stores |= stores;
	instruction->stores_far |= stores && (!near || memory->index);
	instruction->sets_return_address |= stores && insn->mnemonic == ZYDIS_MNEMONIC_MOV &&
					    memory->base == ZYDIS_REGISTER_RSP && !memory->index &&
					    !displacement;
	/* The limit of a goroutine's stack is the third or fourth word of its descriptor. */
	instruction->checks_go_stack = insn->mnemonic == ZYDIS_MNEMONIC_CMP &&
				       memory->base == ZYDIS_REGISTER_R14 &&
				       (displacement == 16 || displacement == 24);
}

/* False unless OPERAND, a part of the stack pointer, changes by a constant. */
static bool describe_sp_change(const struct decoded *decoded, const ZydisDecodedOperand *operand,
			       struct instruction *instruction)
{
	const ZydisDecodedOperand *first = &decoded->operands[0], *second = first + 1;
	ZydisMnemonic mnemonic = decoded->insn.mnemonic;
	int64_t change = 8;

	if (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) {
		if (second->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return false;
		change =
			mnemonic == ZYDIS_MNEMONIC_ADD ? second->imm.value.s : -second->imm.value.s;
	} else if (mnemonic != ZYDIS_MNEMONIC_POP || operand == first ||
		   first->type != ZYDIS_OPERAND_TYPE_REGISTER) {
		return false;
	}
	if (first->size != 64 || change > INT32_MAX)
		return false;
	instruction->sp_change = (int32_t)change;
	return true;
}

static void describe_write(const struct decoded *decoded, const ZydisDecodedOperand *operand,
			   struct instruction *instruction)
{
	const ZydisDecodedOperand *second = &decoded->operands[1];
	int written = number_of(operand->reg.value);

	if (written < 0)
		return;
	instruction->writes_argument |= ARGUMENT_REGISTERS >> written & 1;
	instruction->writes_result |= written == RAX;
	if (written == RSP && !describe_sp_change(decoded, operand, instruction))
		instruction->plain = false;
	if (operand != decoded->operands)
		return;
	instruction->written_register = written + 1;
	instruction->adds_registers = decoded->insn.mnemonic == ZYDIS_MNEMONIC_ADD &&
				      second->type == ZYDIS_OPERAND_TYPE_REGISTER;
	if (decoded->insn.mnemonic == ZYDIS_MNEMONIC_MOV &&
	    second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		instruction->reference = second->imm.value.u & UINT64_MAX >> (64 - operand->size);
		instruction->computes_reference = instruction->loads_constant = true;
	}
}

static bool may_poll(const struct decoded *decoded)
{
	const ZydisDecodedOperand *first = &decoded->operands[0], *second = first + 1;
	bool to_register = first->type == ZYDIS_OPERAND_TYPE_REGISTER;

	switch (decoded->insn.mnemonic) {
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_TEST:
	case ZYDIS_MNEMONIC_XCHG:
	case ZYDIS_MNEMONIC_CMPXCHG:
	case ZYDIS_MNEMONIC_BTS:
		return true;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_AND:
		return to_register;
	case ZYDIS_MNEMONIC_XOR:
		return to_register && second->type == first->type &&
		       second->reg.value == first->reg.value;
	default:
		return false;
	}
}

static void describe_polling(const struct decoded *decoded, struct instruction *instruction)
{
	instruction->spin_hint = decoded->insn.mnemonic == ZYDIS_MNEMONIC_PAUSE;
	instruction->polls = may_poll(decoded);
	for (size_t i = 0; instruction->polls && i < decoded->insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		int base;

		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
			continue;
		base = number_of(operand->mem.base);
		instruction->base_register = (base < 0 ? RIP : base) + 1;
		instruction->polls = !operand->mem.index;
	}
}

/* The opcode has the flags above its lowest bit, which negates. Signed orders need two tests. */
static struct flag_test condition_of(const ZydisDecodedInstruction *insn)
{
	static const uint16_t flags[8] = { ZYDIS_CPUFLAG_OF, ZYDIS_CPUFLAG_CF,
					   ZYDIS_CPUFLAG_ZF, ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_ZF,
					   ZYDIS_CPUFLAG_SF, ZYDIS_CPUFLAG_PF };
	unsigned row = insn->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 0x70 : 0x80;

	if ((insn->opcode & 0xf0) != row)
		return (struct flag_test){ 0 };
	return (struct flag_test){ flags[insn->opcode >> 1 & 7], !(insn->opcode & 1) };
}

static void describe(const struct decoded *decoded, struct instruction *instruction)
{
	const ZydisDecodedInstruction *insn = &decoded->insn;

	instruction->flow = flow_of(decoded);
	if (instruction->flow == FLOW_BRANCH)
		instruction->taken_if = condition_of(insn);
	instruction->operation = insn->mnemonic;
	instruction->has_lock_prefix = insn->attributes & ZYDIS_ATTRIB_HAS_LOCK;
	instruction->padding = insn->mnemonic == ZYDIS_MNEMONIC_NOP;
	instruction->indirect_target = insn->mnemonic == ZYDIS_MNEMONIC_ENDBR64;
	instruction->sets_return_address = insn->mnemonic == ZYDIS_MNEMONIC_PUSH;
	instruction->plain =
		instruction->padding || instruction->indirect_target || only_computes(insn);
	if (instruction->padding)
		return;
	if (insn->raw.imm[0].is_relative)
		instruction->target =
			instruction->address + insn->length + insn->raw.imm[0].value.s;
	for (size_t i = 0; i < insn->operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			describe_memory(insn, operand, instruction);
		else if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
			continue;
		else if (instruction->flow == FLOW_INDIRECT_JUMP && !i)
			instruction->jump_register = number_of(operand->reg.value) + 1;
		else if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			describe_write(decoded, operand, instruction);
	}
}

static bool is_short_jump(uint8_t opcode)
{
	return (opcode & 0xf0) == 0x70 || opcode == 0xeb;
}

/* What arch/x86/kernel/uprobes.c turns down: invalid, privileged and trapping instructions. */
static bool kernel_rejects(uint8_t opcode)
{
	return IS_ONE_OF(opcode, "\x6c\x6d\x6e\x6f\x8e\xcc\xcd\xcf\xe4\xe5\xe6\xe7\xec\xed\xee\xef"
				 "\xf1\xf4\xfa\xfb");
}

static bool has_unsafe_prefix(const ZydisDecodedInstruction *insn, enum flow flow)
{
	for (size_t i = 0; i < insn->raw.prefix_count; i++) {
		uint8_t prefix = insn->raw.prefixes[i].value;
		/* The processor ignores it, but the kernel takes what follows for the opcode. */
		bool stray_rex = (prefix & 0xf0) == 0x40 && i + 1 < insn->raw.prefix_count;

		if (stray_rex || IS_ONE_OF(prefix, "\x26\x2e\x36\x3e\xf0") ||
		    (prefix == 0x66 && flow != FLOW_NEXT))
			return true;
	}
	return false;
}

static void judge_for_uprobes(const ZydisDecodedInstruction *insn, struct instruction *instruction)
{
	bool one_byte = insn->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
	bool nop = instruction->padding || (one_byte && insn->opcode == 0x90);
	uint8_t opcode = insn->opcode;

	/* The kernel looks a vector opcode up as if it were a plain one, and skips some as jumps.
	 */
	if (insn->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
	    has_unsafe_prefix(insn, instruction->flow) || (one_byte && kernel_rejects(opcode)) ||
	    instruction->flow == FLOW_TRAP)
		return;
	/* Some kernels turn a probed long nop into a call, which overwrites the red zone. */
	if (nop && insn->length > 1)
		return;
	instruction->probeable = true;
	if (!one_byte)
		instruction->emulated = instruction->flow == FLOW_BRANCH;
	else if ((opcode & 0xf8) == 0x50) /* push */
		instruction->emulated = insn->length == 1 ||
					(insn->length == 2 && insn->raw.prefixes[0].value == 0x41);
	else
		instruction->emulated =
			nop || is_short_jump(opcode) || opcode == 0xe8 || opcode == 0xe9;
}

/* With an operand size prefix, a near branch has one length on Intel and another on AMD. */
static bool is_ambiguous(const ZydisDecodedInstruction *insn)
{
	return insn->raw.imm[0].is_relative && insn->raw.imm[0].size > 8 &&
	       insn->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE && !insn->raw.rex.W;
}

static bool decode(struct code_bytes code, struct instruction *instruction)
{
	struct decoded decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.bytes, code.size, &decoded.insn,
					       decoded.operands)) ||
	    is_ambiguous(&decoded.insn))
		return false;
	*instruction = (struct instruction){ .address = code.address, .size = decoded.insn.length };
	describe(&decoded, instruction);
	describe_polling(&decoded, instruction);
	judge_for_uprobes(&decoded.insn, instruction);
	return true;
}

static uint64_t near_target(struct code_bytes code, size_t opcode_size)
{
	int32_t distance;

	if (code.size < opcode_size + sizeof(distance))
		return 0;
	memcpy(&distance, code.bytes + opcode_size, sizeof(distance));
	return code.address + opcode_size + sizeof(distance) + distance;
}

static uint64_t peek_call(struct code_bytes code)
{
	/* The linker pads a call that it has made direct with a prefix. */
	if (code.size > 1 && code.bytes[0] == 0x67 && code.bytes[1] == 0xe8)
		return near_target(code, 2);
	return code.bytes[0] == 0xe8 ? near_target(code, 1) : 0;
}

static uint64_t peek_jump(struct code_bytes code)
{
	if (code.size < 2)
		return 0;
	if (is_short_jump(code.bytes[0]))
		return code.address + 2 + (int8_t)code.bytes[1];
	if (code.bytes[0] == 0x0f && (code.bytes[1] & 0xf0) == 0x80)
		return near_target(code, 2);
	return code.bytes[0] == 0xe9 ? near_target(code, 1) : 0;
}

static bool is_return_thunk(struct code_bytes code)
{
	/* call 2f; 1: pause; lfence; jmp 1b; 2: lea 8(%rsp), %rsp; ret */
	static const char thunk[] =
		"\xe8\x07\0\0\0\xf3\x90\x0f\xae\xe8\xeb\xf9\x48\x8d\x64\x24\x08\xc3";

	return code.size >= sizeof(thunk) - 1 && !memcmp(code.bytes, thunk, sizeof(thunk) - 1);
}

static bool may_end_in_call(const uint8_t last[8])
{
	for (size_t at = 0; at < 7; at++) {
		struct code_bytes code = { last + at, 8 - at, 0 };
		struct instruction call;

		if (last[at] == 0xff && (last[at + 1] & 0x38) == 0x10 && decode(code, &call) &&
		    call.size == code.size)
			return true;
	}
	return last[3] == 0xe8;
}

static bool ends_in_syscall(const uint8_t last[4])
{
	return last[2] == 0x0f && last[3] == 0x05;
}

/* $5, %esi or -20(%rbp). */
static bool parse_operand(const char *text, struct arg_location *location)
{
	char name[8] = "", *rest;
	size_t length;
	int number;

	location->value = strtoll(text + (text[0] == '$'), &rest, 0);
	if (text[0] == '$') {
		location->place = ARG_CONSTANT;
		return rest > text + 1 && !*rest;
	}
	location->place = rest[0] == '(' ? ARG_MEMORY : ARG_REGISTER;
	rest += location->place == ARG_MEMORY;
	length = strcspn(rest, ")");
	if (rest[0] != '%' || length > sizeof(name))
		return false;
	memcpy(name, rest + 1, length - 1);
	number = number_named(name);
	if (number < 0 || name[1] == 'h')
		return false;
	location->register_offset = pt_regs[number];
	return true;
}

const struct arch arch_x86_64 = {
	.register_count = REGISTER_COUNT,
	.sp = RSP,
	.fp = RBP,
	.return_address = RIP,
	.pc = RIP,
	.pt_regs = pt_regs,
	.pt_regs_pc = 128,
	.call_push = 8,
	.alignment = 1,
	.code_address_mask = UINT64_MAX,
	.arguments = { 6, { RDI, RSI, RDX, RCX, R8, R9 } },
	.go_arguments = { 9, { RAX, RBX, RCX, RDI, RSI, R8, R9, R10, R11 } },
	.irelative = R_X86_64_IRELATIVE,
	.jump_slot = R_X86_64_JUMP_SLOT,
	.glob_dat = R_X86_64_GLOB_DAT,
	.decode = decode,
	.peek_call = peek_call,
	.peek_jump = peek_jump,
	.is_return_thunk = is_return_thunk,
	.may_end_in_call = may_end_in_call,
	.ends_in_syscall = ends_in_syscall,
	.parse_operand = parse_operand,
};
