/* The caller's side of a call. */
#ifndef BINARY_CALLERS_H
#define BINARY_CALLERS_H

#include "base/meter.h"
#include "binary/module.h"

/* Where the probe of a return site goes: the caller is seen there to have got the call back. */
enum slide_rule {
	SLIDE_SHADOW_STACK = 1,
	SLIDE_PAST_JOINS =
		2, /* a call that is left by a throw or longjmp may then seem to return */
};

struct return_place {
	uint64_t address; /* the return address, or a later instruction if that is emulated */
	int32_t sp_delta; /* add to the stack pointer there to get the one at the callee's entry */
	bool emulated;	  /* so it is cheap */
	bool joined;	  /* other code may branch to the return address */
	bool result_intact;
};

/* RETURN_ADDRESS comes from the target's stack: false unless it provably follows a call. */
bool sites_find_return_place(struct module *module, uint64_t return_address, unsigned rules,
			     struct return_place *place);

#define MOST_DIRECT_CALLS 32

struct direct_call {
	size_t function; /* its index */
	uint64_t return_address;
	struct return_place place; /* safe with a shadow stack; its address is 0 if there is none */
};

struct direct_calls {
	VEC(struct direct_call) list;
};

/*
 * MODULE's first MOST_DIRECT_CALLS direct calls of each of FUNCTIONS, which must be in ascending
 * order; best effort. It reads the code once, and decodes each caller once.
 */
void sites_find_callers(struct module *module, const uint64_t *functions, size_t count,
			struct meter *meter, struct direct_calls *found);

struct return_addresses {
	VEC(uint64_t) list;
};

/*
 * The unconditional jumps to FUNCTION's start in the code that it reaches by jumps, itself
 * included. The entry that follows one is no new call. Best effort.
 */
void sites_find_jumps_back(struct module *module, uint64_t function,
			   struct return_addresses *found);

/* The functions among which an IFUNC's RESOLVER chooses, from its code; best effort. */
void sites_find_implementations(struct module *module, uint64_t resolver,
				struct return_addresses *found);

#endif
