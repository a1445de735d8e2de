/*
 * What a function would return that only reads memory, worked out from its instructions. That finds
 * a private field in any version of a library, and runs nothing in the target.
 */
#ifndef BINARY_GETTER_H
#define BINARY_GETTER_H

#include "binary/arch.h"
#include "binary/mapping.h"

enum getter_state {
	GETTER_RUNS,
	GETTER_RETURNED,
	GETTER_FAULTED, /* it followed a pointer to nowhere */
	GETTER_DOES_MORE,
};

struct getter {
	const struct mappings *mappings;
	/* Returns the number of bytes read. */
	size_t (*read)(const void *context, uint64_t address, void *buffer, size_t size);
	const void *context;

	uint64_t registers[ARCH_MAX_REGISTERS], pc; /* the first is where the result is left */
	bool is_zero;				    /* the latest comparison's outcome */
};

/* GETTER needs its first three members. */
enum getter_state getter_evaluate(struct getter *getter, uint64_t function, uint64_t argument,
				  uint64_t *result);

/* For the architectures: each carries out the instruction at the start of CODE. */
enum getter_state getter_step_x86_64(struct getter *getter, struct code_bytes code);
enum getter_state getter_step_arm64(struct getter *getter, struct code_bytes code);
enum getter_state getter_load(const struct getter *getter, uint64_t address, size_t size,
			      uint64_t *value);

#endif
