#include "binary/callers.h"

#include "binary/body.h"
#include "binary/elf_file.h"
#include "binary/flow.h"

#define SCAN_BLOCK 65536
#define MAX_CALLERS 4096

static void slide_return_place(const struct body *body, const struct instruction *first,
			       bool shadow_stack, struct return_place *place)
{
	const struct instruction *end = body->parts[0].code.items + body->parts[0].code.count;
	int64_t sp_delta = place->sp_delta;
	bool intact = true, found = false;

	for (const struct instruction *at = first; at < end && at - first <= MAX_SLIDE; at++) {
		bool cheap = at->emulated && at->flow != FLOW_RETURN;

		if (at > first && (place->joined || at->branch_target || at->indirect_target))
			break;
		/* Some kernels leave the shadow stack behind when they run a probed call. */
		if (at->probeable && !(shadow_stack && at->flow == FLOW_CALL) &&
		    (!found || cheap)) {
			*place = (struct return_place){ at->address, (int32_t)sp_delta, cheap,
							place->joined, intact };
			found = true;
		}
		sp_delta -= at->sp_change;
		intact &= !at->writes_result;
		/* A first store through a pointer may fault, and that is not the callee's time. */
		if (place->emulated || !at->plain || (found && at->stores_far) ||
		    sp_delta != (int32_t)sp_delta)
			break;
	}
}

bool sites_find_return_place(struct module *module, uint64_t return_address, bool shadow_stack,
			     struct return_place *place)
{
	const struct instruction *first = NULL;
	struct body body;

	*place = (struct return_place){ 0 };
	if (!body_read(&body, module, return_address - 1, NULL) && module_fd(module) >= 0) {
		body_follow(&body);
		first = part_instruction_at(&body.parts[0], return_address);
	}
	if (first && first > body.parts[0].code.items && first[-1].flow == FLOW_CALL) {
		/* A cold part is entered anywhere, from a function that we may not have found. */
		bool fragment = is_fragment(module, body.parts[0].start);

		place->joined = first->branch_target || body.hidden_targets || fragment;
		place->sp_delta = -module->arch->call_push;
		if (first[-1].reachable || fragment || body.hidden_bare_targets)
			slide_return_place(&body, first, shadow_stack, place);
	}
	body_free(&body);
	return place->address;
}

static void add_address(struct return_addresses *found, uint64_t address)
{
	uint64_t *slot;

	VEC_EACH(known, &found->list)
		if (*known == address)
			return;
	slot = VEC_ADD(&found->list);
	if (slot)
		*slot = address;
}

/* BODY is the function that the last candidate was in, kept even if it would not decode. */
static void check_candidate(struct body *body, uint64_t address, struct return_addresses *found)
{
	struct part *part = &body->parts[0];
	struct module *module = body->module;
	const struct instruction *call;

	if (address - part->start >= part->size) {
		body_free(body);
		if (body_read(body, module, address, NULL))
			module_function_bounds(module, address, &part->start, &part->size);
	}
	call = part_instruction_at(part, address);
	if (call && call->flow == FLOW_CALL)
		add_address(found, address + call->size);
}

void sites_find_callers(struct module *module, uint64_t function, struct return_addresses *found)
{
	uint8_t *bytes = module->arch ? malloc(SCAN_BLOCK + ARCH_MAX_INSTRUCTION) : NULL;
	struct body body = { .module = module };

	*found = (struct return_addresses){ 0 };
	VEC_EACH(segment, &module->segments) {
		for (uint64_t done = 0; bytes && segment->executable && done < segment->size &&
					done < MAX_SECTION_SIZE && found->list.count < MAX_CALLERS;
		     done += SCAN_BLOCK) {
			uint64_t from = segment->address + done;
			size_t size =
				module_read(module, from, bytes, SCAN_BLOCK + ARCH_MAX_INSTRUCTION);

			if (!size)
				break;
			for (size_t at = 0; at < size && at < SCAN_BLOCK;
			     at += module->arch->alignment)
				if (module->arch->peek_call((struct code_bytes){
					    bytes + at, size - at, from + at }) == function)
					check_candidate(&body, from + at, found);
		}
	}
	body_free(&body);
	free(bytes);
}

void sites_find_jumps_back(struct module *module, uint64_t function, struct return_addresses *found)
{
	struct body body;

	*found = (struct return_addresses){ 0 };
	if (!body_read(&body, module, function, NULL))
		body_follow(&body);
	for (size_t i = 0; i < body.part_count; i++)
		VEC_EACH(instruction, &body.parts[i].code)
			if (instruction->flow == FLOW_JUMP && instruction->target == function &&
			    instruction->reachable && instruction->probeable)
				add_address(found, instruction->address);
	body_free(&body);
}

void sites_find_implementations(struct module *module, uint64_t resolver,
				struct return_addresses *found)
{
	uint64_t start, size, offset;
	struct body body;

	*found = (struct return_addresses){ 0 };
	if (!body_read(&body, module, resolver, NULL)) {
		VEC_EACH(instruction, &body.parts[0].code)
			if (instruction->computes_reference &&
			    module_file_offset(module, instruction->reference, &offset) &&
			    module_function_bounds(module, instruction->reference, &start, &size) &&
			    start == instruction->reference)
				add_address(found, start);
	}
	body_free(&body);
}
