/* The library functions that a real-time thread must not call, beside allocators and locks. */
#ifndef PLAN_UNSAFE_CALLS_H
#define PLAN_UNSAFE_CALLS_H

#include <stdbool.h>
#include <stddef.h>

struct unsafe_call {
	const char *name;
	size_t rank; /* of aliases, and of functions that jump to each other, the lowest is named */
};

/* Only IN_C_LIBRARY do C's names count: a plug-in may have a `random` of its own. */
bool unsafe_call_of_symbol(const char *symbol, bool in_c_library, struct unsafe_call *call);

/*
 * Noise is made with a call of `rand` for every sample, so that probe's cost counts. glibc's does
 * nothing but call `random`: one probe there serves both, and the stack tells which was called.
 */
#define NOISE_WRAPPER "rand"
#define NOISE_FUNCTION "random"

#endif
