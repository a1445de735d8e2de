/*
 * The registers of one frame, each known by where its value is. A value is fetched only when it
 * is needed, and at that moment becomes an input of the unwound stack.
 */
#ifndef BINARY_REGISTERS_H
#define BINARY_REGISTERS_H

#include "binary/cfi.h"
#include "binary/unwind.h"

struct location {
	enum {
		NOWHERE,
		IN_PT_REGS,
		IN_MEMORY,
		IS_VALUE
	} kind;
	uint64_t number; /* the offset, the address or the value */
};

struct unwinder {
	const struct arch *arch;
	const struct stack_copy *copy;
	struct unwound_stack *stack;
	uint64_t first_sp, pc, cfa, frame_end;
	bool wants_pc; /* while the return address is being fetched */
	struct location registers[ARCH_MAX_REGISTERS];
};

bool location_fetch(struct unwinder *unwinder, struct location *location, uint64_t *value);

/* Where a rule's expression says that a register is; for the CFA's, number is the CFA. */
struct location location_evaluate(struct unwinder *unwinder, const struct frame_rule *rule,
				  struct cfi_expression expression);

#endif
