#include "binary/frame_sizes.h"

#include "binary/body.h"
#include "binary/cfi.h"

#define REACH (16 << 10) /* each place costs a look-up in the unwind tables */

uint64_t frame_size_at(const struct code_address *place)
{
	/* Where a call pushes nothing, the return address may lie anywhere in the frame. */
	if (!place->module || !place->module->arch || !place->module->arch->call_push)
		return 0;
	return cfi_fixed_size(place->module, place->address - place->returned);
}

void visit_places(const struct code_address *near, uint64_t grain, place_fn *visit, void *context)
{
	struct cbt_error unused;
	struct body body;
	uint64_t last = 0;

	if (!near->module)
		return;
	if (!body_read(&body, near->module, near->address - near->returned, &unused)) {
		VEC_EACH(instruction, &body.parts[0].code) {
			uint64_t at = instruction->address, next = at + instruction->size;

			if (at + REACH - near->address > 2ULL * REACH)
				continue;
			if (at / grain != last / grain || at / grain != next / grain)
				visit(context, &(struct code_address){ near->module, at, false });
			if (instruction->flow == FLOW_CALL)
				visit(context, &(struct code_address){ near->module, next, true });
			last = at;
		}
	}
	body_free(&body);
}
