#include "binary/getter.h"

#include "binary/module_private.h"

#include <string.h>

#define MOST_STEPS 256

enum getter_state getter_load(const struct getter *getter, uint64_t address, size_t size,
			      uint64_t *value)
{
	*value = 0;
	return getter->read(getter->context, address, value, size) == size ? GETTER_RUNS
									   : GETTER_FAULTED;
}

/* Code comes from the file, since memory may hold a probe's breakpoint. */
static enum getter_state step(struct getter *getter)
{
	const struct mapping *mapping = mapping_at(getter->mappings, getter->pc);
	uint8_t bytes[ARCH_MAX_INSTRUCTION];
	struct code_bytes code = { bytes, .address = getter->pc };

	if (!mapping || mapping->gone || !mapping->module)
		return GETTER_FAULTED;
	code.size = module_read(mapping->module, getter->pc - mapping->bias, bytes, sizeof(bytes));
	return ARCH_NATIVE == &arch_arm64 ? getter_step_arm64(getter, code)
					  : getter_step_x86_64(getter, code);
}

enum getter_state getter_evaluate(struct getter *getter, uint64_t function, uint64_t argument,
				  uint64_t *result)
{
	enum getter_state state = GETTER_RUNS;

	memset(getter->registers, 0, sizeof(getter->registers));
	getter->registers[ARCH_NATIVE->arguments.numbers[0]] = argument;
	getter->pc = function;
	for (int steps = 0; state == GETTER_RUNS && steps < MOST_STEPS; steps++)
		state = step(getter);
	*result = getter->registers[0];
	return state == GETTER_RUNS ? GETTER_FAULTED : state;
}
