/* Call frame information: how to get from a frame to its caller's. */
#ifndef BINARY_CFI_H
#define BINARY_CFI_H

#include "binary/module_private.h"

struct cfi_op {
	uint8_t atom;
	uint64_t number, number2;
};

/* A DWARF expression: a stretch of a frame rule's operations. */
struct cfi_expression {
	uint16_t first, count;
};

struct frame_rule {
	bool known;
	bool signal_frame;
	bool outermost;
	struct cfi_expression cfa;
	struct cfi_expression
		registers[ARCH_MAX_REGISTERS]; /* empty for those that are unchanged */
	VEC(struct cfi_op) ops;
};

/* Cached, and valid until the next call. NULL if nothing covers ADDRESS. */
const struct frame_rule *cfi_rule_at(struct module *module, uint64_t address);
void cfi_free(struct cfi *cfi);

/* From the stack pointer to the caller's; 0 if that is not known, or not constant. */
uint64_t cfi_fixed_size(struct module *module, uint64_t address);

enum frame_state {
	FRAME_UNKNOWN,
	FRAME_BARE, /* the stack is as the call left it: not yet set up, or torn down */
	FRAME_SET_UP
};

enum frame_state cfi_frame_state(struct module *module, uint64_t address);

#endif
