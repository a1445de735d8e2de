/* Unwinds a copy of a thread's stack from .eh_frame or .debug_frame. */
#ifndef BINARY_UNWIND_H
#define BINARY_UNWIND_H

#include "binary/mapping.h"

#define UNWIND_MAX_FRAMES 256
#define UNWIND_MAX_INPUTS 768

struct stack_copy {
	const uint64_t *registers; /* the kernel's struct pt_regs */
	/* The word at ADDRESS; false if it was not copied. */
	bool (*read)(void *context, uint64_t address, uint64_t *word);
	void *context;
};

struct code_address {
	struct module *module; /* NULL outside any module, where address is the one in memory */
	uint64_t address;      /* as in the ELF file */
	uint64_t returned; /* 1 if it follows a call; a whole word, so that these hash as bytes */
};

/* A value that the unwinder's result depends on. */
struct unwind_input {
	bool in_register;
	bool points_to_stack; /* a frame pointer or saved CFA, and not a code address */
	uint32_t offset;      /* in struct pt_regs, or above the stack pointer */
	uint64_t value;
};

struct frame_extent {
	uint64_t pc;  /* as in memory */
	uint64_t end; /* just past its return address, above the stack pointer */
};

/*
 * Two stacks of one process with the same instruction pointer and the same inputs (those that
 * point to the stack taken relative to the stack pointer) have the same frames. Inputs are in the
 * order of need: where the next one is follows from those before it. Saved registers that no
 * frame's position depends on are not inputs.
 */
struct unwound_stack {
	struct code_address frames[UNWIND_MAX_FRAMES]; /* innermost first; at least one */
	struct frame_extent extents[UNWIND_MAX_FRAMES];
	struct unwind_input inputs[UNWIND_MAX_INPUTS];
	size_t frame_count, input_count;
	bool complete; /* it reached the start of the thread or fiber */
	/* It ended at an address that no known module holds; newer mappings may get further. */
	bool unknown_code;
	/* It needed a word that the copy lacks. That is GAP, with no value, and it follows so many
	 * inputs. */
	bool has_gap;
	struct unwind_input gap;
	size_t inputs_before_gap;
};

void unwind(const struct mappings *mappings, const struct stack_copy *copy,
	    struct unwound_stack *stack);

#endif
