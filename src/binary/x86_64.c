#include "binary/x86_encoding.h"

#include <capstone.h>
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

#define ARGUMENT_REGISTERS (1 << RDI | 1 << RSI | 1 << RDX | 1 << RCX | 1 << R8 | 1 << R9)

static const uint16_t pt_regs[REGISTER_COUNT] = {
	[R15] = 0,  [R14] = 8,	 [R13] = 16,  [R12] = 24,  [RBP] = 32,	[RBX] = 40,
	[R11] = 48, [R10] = 56,	 [R9] = 64,   [R8] = 72,   [RAX] = 80,	[RCX] = 88,
	[RDX] = 96, [RSI] = 104, [RDI] = 112, [RIP] = 128, [RSP] = 152,
};

static const char *const register_names[][5] = {
	{ "rax", "eax", "ax", "al", "ah" }, { "rdx", "edx", "dx", "dl", "dh" },
	{ "rcx", "ecx", "cx", "cl", "ch" }, { "rbx", "ebx", "bx", "bl", "bh" },
	{ "rsi", "esi", "si", "sil" },	    { "rdi", "edi", "di", "dil" },
	{ "rbp", "ebp", "bp", "bpl" },	    { "rsp", "esp", "sp", "spl" },
};

/* The general register of which NAME is a part, or -1. */
static int register_number(const char *name)
{
	char *rest;
	long number;

	if (!name)
		return -1;
	if (name[0] == 'r' && name[1] >= '1' && name[1] <= '9') {
		number = strtol(name + 1, &rest, 10);
		return number >= R8 && number <= R15 && strlen(rest) <= 1 ? (int)number : -1;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(register_names); i++)
		for (size_t j = 0; j < ARRAY_LENGTH(register_names[0]) && register_names[i][j]; j++)
			if (!strcmp(name, register_names[i][j]))
				return (int)i;
	return -1;
}

struct decoder {
	csh handle;
	cs_insn *insn;
	int8_t numbers[X86_REG_ENDING];
};

static void finish(void *context)
{
	struct decoder *decoder = context;

	if (!decoder)
		return;
	if (decoder->insn)
		cs_free(decoder->insn, 1);
	cs_close(&decoder->handle);
	free(decoder);
}

static struct decoder *decoder_new(void)
{
	struct decoder *decoder = calloc(1, sizeof(*decoder));

	if (decoder && !cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle) &&
	    !cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON))
		decoder->insn = cs_malloc(decoder->handle);
	if (!decoder || !decoder->insn) {
		finish(decoder);
		return NULL;
	}
	for (unsigned i = 0; i < X86_REG_ENDING; i++)
		decoder->numbers[i] = (int8_t)register_number(cs_reg_name(decoder->handle, i));
	return decoder;
}

static int number_of(const struct decoder *decoder, const cs_x86_op *operand)
{
	return operand->type == X86_OP_REG && operand->reg < X86_REG_ENDING
		       ? decoder->numbers[operand->reg]
		       : -1;
}

static enum flow flow_of(const struct decoder *decoder)
{
	const cs_insn *insn = decoder->insn;

	switch (insn->id) {
	case X86_INS_RET:
		return FLOW_RETURN;
	case X86_INS_CALL:
		return FLOW_CALL;
	case X86_INS_JMP:
		return insn->detail->x86.operands[0].type == X86_OP_IMM ? FLOW_JUMP
									: FLOW_INDIRECT_JUMP;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
	case X86_INS_XBEGIN:
		return FLOW_BRANCH;
	case X86_INS_LJMP:
	case X86_INS_RETF:
	case X86_INS_RETFQ:
	case X86_INS_IRETQ:
		return FLOW_INDIRECT_JUMP;
	case X86_INS_INT3:
	case X86_INS_HLT:
	case X86_INS_UD2:
		return FLOW_TRAP;
	default:
		return cs_insn_group(decoder->handle, insn, X86_GRP_JUMP) ? FLOW_BRANCH : FLOW_NEXT;
	}
}

static bool only_compares(unsigned id)
{
	return id == X86_INS_CMP || id == X86_INS_TEST || id == X86_INS_UCOMISS ||
	       id == X86_INS_UCOMISD || id == X86_INS_COMISS || id == X86_INS_COMISD;
}

/* A list of our own, since Capstone's record of implicit operands has gaps. */
static bool writes_only_first_operand(const struct decoder *decoder)
{
	static const uint16_t ids[] = {
		X86_INS_MOV,	X86_INS_MOVABS, X86_INS_MOVZX,	  X86_INS_MOVSX,    X86_INS_MOVSXD,
		X86_INS_LEA,	X86_INS_ADD,	X86_INS_SUB,	  X86_INS_AND,	    X86_INS_OR,
		X86_INS_XOR,	X86_INS_INC,	X86_INS_DEC,	  X86_INS_NEG,	    X86_INS_NOT,
		X86_INS_SHL,	X86_INS_SHR,	X86_INS_SAR,	  X86_INS_ADC,	    X86_INS_SBB,
		X86_INS_MOVAPS, X86_INS_MOVAPD, X86_INS_MOVUPS,	  X86_INS_MOVSS,    X86_INS_MOVD,
		X86_INS_MOVQ,	X86_INS_MOVDQA, X86_INS_MOVDQU,	  X86_INS_PXOR,	    X86_INS_XORPS,
		X86_INS_ADDSS,	X86_INS_ADDSD,	X86_INS_MULSS,	  X86_INS_MULSD,    X86_INS_SUBSS,
		X86_INS_SUBSD,	X86_INS_SETE,	X86_INS_CVTSI2SS, X86_INS_CVTSI2SD, X86_INS_SETNE,
	};
	const cs_insn *insn = decoder->insn;

	for (size_t i = 0; i < ARRAY_LENGTH(ids); i++)
		if (insn->id == ids[i])
			return true;
	/* With one operand imul writes rax and rdx; with a 0xa5 opcode movsd copies a string. */
	return (insn->id == X86_INS_IMUL && insn->detail->x86.op_count > 1) ||
	       (insn->id == X86_INS_MOVSD && insn->detail->x86.opcode[0] == 0x0f) ||
	       cs_insn_group(decoder->handle, insn, X86_GRP_CMOV);
}

static void describe_memory(const cs_insn *insn, size_t index, struct instruction *instruction)
{
	const x86_op_mem *memory = &insn->detail->x86.operands[index].mem;
	bool near = memory->base == X86_REG_RSP || memory->base == X86_REG_RIP ||
		    (memory->base == X86_REG_RBP && memory->disp < 0);

	if (memory->base == X86_REG_RIP)
		instruction->reference = insn->address + insn->size + memory->disp;
	if (!memory->base && memory->index && memory->scale == 8) {
		instruction->reference = memory->disp;
		instruction->indexes_reference = true;
	}
	if (insn->id == X86_INS_LEA) {
		instruction->computes_reference = memory->base == X86_REG_RIP;
		return;
	}
	instruction->stores = !index && !only_compares(insn->id);
	instruction->loads = !instruction->stores;
	instruction->stores_far = instruction->stores && (!near || memory->index);
	instruction->sets_return_address = instruction->stores && insn->id == X86_INS_MOV &&
					   memory->base == X86_REG_RSP && !memory->index &&
					   !memory->disp;
	/* The limit of a goroutine's stack is the third or fourth word of its descriptor. */
	instruction->checks_go_stack = insn->id == X86_INS_CMP && memory->base == X86_REG_R14 &&
				       (memory->disp == 16 || memory->disp == 24);
}

static void describe_write(const struct decoder *decoder, struct instruction *instruction)
{
	const cs_insn *insn = decoder->insn;
	const cs_x86_op *operands = insn->detail->x86.operands;
	int written = number_of(decoder, &operands[0]);
	bool adds = insn->id == X86_INS_ADD, constant = operands[1].type == X86_OP_IMM;

	if (written < 0)
		return;
	instruction->written_register = written + 1;
	instruction->writes_argument = ARGUMENT_REGISTERS >> written & 1;
	instruction->writes_result = written == RAX;
	instruction->adds_registers = adds && operands[1].type == X86_OP_REG;
	if (insn->id == X86_INS_MOV && constant) {
		instruction->reference = operands[1].imm;
		instruction->computes_reference = true;
	}
	if (written != RSP)
		return;
	if ((adds || insn->id == X86_INS_SUB) && constant && operands[0].reg == X86_REG_RSP)
		instruction->sp_change = (int32_t)(adds ? operands[1].imm : -operands[1].imm);
	else
		instruction->plain = false;
}

static void describe(const struct decoder *decoder, struct instruction *instruction)
{
	const cs_insn *insn = decoder->insn;
	const cs_x86 *x86 = &insn->detail->x86;
	bool pops = insn->id == X86_INS_POP && x86->operands[0].type == X86_OP_REG &&
		    x86->operands[0].size == 8;

	instruction->size = insn->size;
	instruction->flow = flow_of(decoder);
	instruction->plain = instruction->padding = insn->id == X86_INS_NOP;
	if (instruction->padding)
		return;
	for (size_t i = 0; i < x86->op_count; i++)
		if (x86->operands[i].type == X86_OP_MEM)
			describe_memory(insn, i, instruction);
	if (instruction->flow == FLOW_INDIRECT_JUMP && x86->op_count)
		instruction->jump_register = number_of(decoder, &x86->operands[0]) + 1;
	else if (instruction->flow != FLOW_NEXT && instruction->flow != FLOW_RETURN &&
		 x86->op_count && x86->operands[0].type == X86_OP_IMM)
		instruction->target = x86->operands[0].imm;
	instruction->sets_return_address |= insn->id == X86_INS_PUSH;
	instruction->plain = only_compares(insn->id);
	if (pops || writes_only_first_operand(decoder)) {
		instruction->plain = true;
		instruction->sp_change = pops ? 8 : 0;
		describe_write(decoder, instruction);
	}
}

static bool decode(void **context, struct code_bytes code, struct instruction *instruction)
{
	struct code_bytes rest = code;
	struct decoder *decoder;

	*instruction = (struct instruction){ .address = code.address };
	if (code.size >= 4 && !memcmp(code.bytes, "\xf3\x0f\x1e\xfa", 4)) {
		instruction->size = 4;
		instruction->plain = instruction->landing_mark = instruction->probeable = true;
		return true;
	}
	/* Capstone 4 does not know much of AVX-512, and gets the length of some of it wrong. */
	if (x86_is_vector(code))
		return x86_decode_vector(code, instruction);
	if (!*context)
		*context = decoder_new();
	decoder = *context;
	if (!decoder)
		return false;
	if (cs_disasm_iter(decoder->handle, &rest.bytes, &rest.size, &rest.address, decoder->insn))
		describe(decoder, instruction);
	else if (!x86_decode_recent(code, instruction))
		return false;
	x86_judge_for_uprobes(code.bytes, instruction);
	return true;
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
	number = register_number(name);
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
	.finish = finish,
	.peek_call = x86_peek_call,
	.peek_jump = x86_peek_jump,
	.is_return_thunk = x86_is_return_thunk,
	.may_end_in_call = x86_may_end_in_call,
	.ends_in_syscall = x86_ends_in_syscall,
	.parse_operand = parse_operand,
};
