#include "binary/spin_loops.h"

#include "binary/module_private.h"

#include <sys/param.h>

#define LONGEST_LOOP 10 /* instructions */
#define REACH 128	/* bytes on either side */
#define MOST_STEPS 64	/* of one search, which runs in the event loop */

/* A way from the sampled instruction that may lead back to it. */
struct path {
	uint64_t next, bases, written; /* the last two are sets of registers */
	unsigned length;
	bool hinted, computes;
};

static uint64_t register_bit(uint8_t number)
{
	return number ? 1ULL << number : 0;
}

/* A loop that changes its own pointer walks a list. One with a hint may count its turns. */
static bool is_spin(const struct path *loop)
{
	return loop->hinted || (!loop->computes && loop->bases && !(loop->bases & loop->written));
}

static void extend(struct path *path, const struct instruction *instruction)
{
	path->next = instruction->address + instruction->size;
	path->length++;
	path->hinted |= instruction->spin_hint;
	path->computes |=
		instruction->flow == FLOW_NEXT && !instruction->polls && !instruction->padding;
	path->bases |= register_bit(instruction->base_register);
	path->written |= register_bit(instruction->written_register);
}

bool code_spins_at(const struct arch *arch, struct code_bytes code, uint64_t address)
{
	struct path paths[MOST_STEPS + 1] = { { .next = address } };
	size_t count = 1;

	for (int step = 0; count && step < MOST_STEPS; step++) {
		struct path path = paths[--count];
		uint64_t skip = path.next - code.address;
		struct instruction instruction;

		if (path.length && path.next == address) {
			if (is_spin(&path))
				return true;
			continue;
		}
		if (path.length == LONGEST_LOOP || skip >= code.size ||
		    !arch->decode(
			    (struct code_bytes){ code.bytes + skip, code.size - skip, path.next },
			    &instruction))
			continue;
		extend(&path, &instruction);
		if (instruction.flow == FLOW_NEXT || instruction.flow == FLOW_BRANCH)
			paths[count++] = path;
		path.next = instruction.target;
		if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH)
			paths[count++] = path;
	}
	return false;
}

bool module_spins_at(const struct module *module, uint64_t address)
{
	const struct segment *segment = module_segment_at(module, address);
	uint8_t bytes[2 * REACH];
	struct code_bytes code = { .bytes = bytes };

	if (!segment || !module->arch)
		return false;
	code.address = address - MIN(address - segment->address, REACH);
	code.size = module_read(module, code.address, bytes, sizeof(bytes));
	return code_spins_at(module->arch, code, address);
}
