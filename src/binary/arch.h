/* All that depends on the processor. Each architecture is one file, and all are always built. */
#ifndef BINARY_ARCH_H
#define BINARY_ARCH_H

#include "binary/module.h"

#define ARCH_MAX_REGISTERS 32
#define ARCH_MAX_INSTRUCTION 15

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_BRANCH, /* conditional */
	FLOW_INDIRECT_JUMP,
	FLOW_RETURN,
	FLOW_TRAP
};

struct instruction {
	uint64_t address;
	uint64_t target;    /* of a direct call, jump or branch */
	uint64_t reference; /* a fixed address that it computes or reads */
	int32_t sp_change;  /* if plain */
	enum flow flow;
	struct flag_test taken_if; /* of a branch, where one test can say it */
	uint16_t operation; /* the same for instructions that differ only in their operands */
	uint8_t size;
	uint8_t written_register, jump_register; /* in the decoder's numbering; 0 for none */
	uint8_t base_register;			 /* likewise, of the memory that it polls */
	bool probeable : 1; /* every kernel accepts a uprobe here, and runs it faithfully */
	bool emulated : 1;  /* and does so without a single step */
	bool plain : 1;	    /* brief, and the next five say all that it does which matters to us */
	bool loads : 1;
	bool stores : 1;
	bool stores_far : 1; /* through a pointer: not to the stack or a global */
	bool writes_argument : 1;
	bool writes_result : 1;
	bool padding : 1;
	bool indirect_target : 1; /* endbr64, bti: indirect branches may come here */
	bool adds_registers : 1;
	bool sets_return_address : 1; /* a ret right after it is a jump in disguise */
	bool checks_go_stack : 1;
	bool has_lock_prefix : 1;    /* old C libraries jump over it */
	bool computes_reference : 1; /* into a register */
	bool loads_constant : 1;     /* which may be no address at all */
	bool indexes_reference : 1;  /* it is a table of addresses */
	bool spin_hint : 1;	     /* pause, yield, wfe */
	bool polls : 1;		     /* it only loads, compares, masks or swaps atomically */

	/* Filled in once the whole function is known. */
	bool disguised : 1; /* a ret that is an indirect jump */
	bool branch_target : 1;
	bool reachable : 1;
};

static inline bool falls_through(const struct instruction *instruction)
{
	return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_CALL ||
	       instruction->flow == FLOW_BRANCH;
}

struct code_bytes {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
};

struct register_list {
	unsigned count;
	uint8_t numbers[9];
};

/* Registers go by their DWARF numbers. */
struct arch {
	unsigned register_count, sp, fp, return_address;
	int pc;			 /* -1 if it has no number */
	const uint16_t *pt_regs; /* each register's offset there */
	uint16_t pt_regs_pc;
	uint8_t call_push;	    /* what a call takes off the stack pointer */
	uint8_t alignment;	    /* of instructions */
	uint64_t code_address_mask; /* clears a pointer's signature */
	struct register_list arguments, go_arguments;
	uint32_t irelative, jump_slot, glob_dat; /* relocation types */

	bool (*decode)(struct code_bytes code, struct instruction *instruction);

	/* Where CODE would call or jump to if an instruction began there, or 0. Quick. */
	uint64_t (*peek_call)(struct code_bytes code);
	uint64_t (*peek_jump)(struct code_bytes code);
	bool (*is_return_thunk)(struct code_bytes code);
	bool (*may_end_in_call)(const uint8_t last[8]);
	bool (*ends_in_syscall)(const uint8_t last[4]);

	/* Fills in the place, register and value of a USDT operand, in the assembler's syntax. */
	bool (*parse_operand)(const char *text, struct arg_location *location);
};

extern const struct arch arch_x86_64, arch_arm64;

#ifdef __aarch64__
#define ARCH_NATIVE (&arch_arm64)
#else
#define ARCH_NATIVE (&arch_x86_64)
#endif

#endif
