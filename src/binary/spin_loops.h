/* Recognises a hand-made spin lock, which has no name and makes no syscall, by its code. */
#ifndef BINARY_SPIN_LOOPS_H
#define BINARY_SPIN_LOOPS_H

#include "binary/arch.h"

/* Whether the instruction at ADDRESS is in a short loop that only another thread can end. */
bool module_spins_at(const struct module *module, uint64_t address);

/* The same, of an address within CODE. */
bool code_spins_at(const struct arch *arch, struct code_bytes code, uint64_t address);

#endif
