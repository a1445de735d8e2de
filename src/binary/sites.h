/* Where probes may go. Every address returned is certain to start an instruction. */
#ifndef BINARY_SITES_H
#define BINARY_SITES_H

#include "binary/module.h"

struct entry_site {
	uint64_t address;  /* the function's own, or a later instruction that is cheaper to probe */
	uint32_t sp_delta; /* add to the stack pointer there to get the one at entry */
	uint32_t function_size;
	struct flag_test condition; /* a hit counts only if it is met */
	bool reentered;	 /* a jump inside the function comes back here, with no new call */
	bool jumps_back; /* this is no entry, but one of sites_find_jumps_back */
};

enum entry_use {
	ENTRY_OF_WHOLE_CALL, /* before any access to memory, with the arguments intact */
	ENTRY_TO_COUNT
};

/* Reached exactly once per call (but see reentered). */
int sites_find_entry(struct module *module, uint64_t function, enum entry_use use,
		     struct entry_site *entry, struct cbt_error *error);

/*
 * Moves ENTRY to the check of the stack's canary just before the function returns, if it has one:
 * that branch needs no single step. Only for counting calls that are sure to return at once.
 */
void sites_move_to_canary_check(struct module *module, uint64_t function, struct entry_site *entry);

/* The function that FUNCTION calls before it has taken any decision; or 0. */
uint64_t sites_first_callee(struct module *module, uint64_t function);

/* Where integer argument INDEX is at ENTRY, as an unsigned 8-byte value. */
struct arg_location sites_argument(const struct module *module, const struct entry_site *entry,
				   unsigned index);

/* Where a C function's integer result is at one of its exit sites. */
struct arg_location sites_result(const struct module *module);

struct arg_location sites_stack_pointer(const struct module *module);
struct arg_location sites_return_address(const struct module *module,
					 const struct entry_site *entry);

struct exit_sites {
	/* Each ret of the function, its .cold part, and what it reaches by direct tail jumps. */
	VEC(uint64_t) returns;
	bool tail_jumps;    /* it may jump to another function, directly or not */
	bool leaves_unseen; /* it may leave past those returns: by the PLT, or an indirect jump */
};

/* Fails if the code cannot be decoded with certainty. Free with VEC_FREE(&exits->returns). */
int sites_find_exits(struct module *module, uint64_t function, struct exit_sites *exits,
		     struct cbt_error *error);

/* Whether the kernel gets past a probe at ADDRESS without a single step. */
bool sites_is_emulated(const struct module *module, uint64_t address);

#endif
