/* What x86-64 instructions look like as bytes, for the part that Capstone cannot be asked. */
#ifndef BINARY_X86_ENCODING_H
#define BINARY_X86_ENCODING_H

#include "binary/arch.h"

bool x86_is_vector(struct code_bytes code);

/* These fill in the size and what else they know. False: not of that kind, or cut short. */
bool x86_decode_vector(struct code_bytes code, struct instruction *instruction);
bool x86_decode_recent(struct code_bytes code, struct instruction *instruction);

/* Given the size, fills in whether the kernel accepts a uprobe there and emulates it. */
void x86_judge_for_uprobes(const uint8_t *bytes, struct instruction *instruction);

uint64_t x86_peek_call(struct code_bytes code);
uint64_t x86_peek_jump(struct code_bytes code);
bool x86_is_return_thunk(struct code_bytes code);
bool x86_may_end_in_call(const uint8_t last[8]);
bool x86_ends_in_syscall(const uint8_t last[4]);

#endif
