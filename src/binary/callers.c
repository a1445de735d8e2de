#include "binary/callers.h"

#include "binary/body.h"
#include "binary/elf_file.h"
#include "binary/flow.h"

#define SCAN_BLOCK 65536

static void slide_return_place(const struct body *body, const struct instruction *first,
			       unsigned rules, struct return_place *place)
{
	const struct instruction *end = body->parts[0].code.items + body->parts[0].code.count;
	int64_t sp_delta = place->sp_delta;
	bool intact = true, found = false, joined = place->joined;

	for (const struct instruction *at = first; at < end && at - first <= MAX_SLIDE; at++) {
		bool cheap = at->emulated && at->flow != FLOW_RETURN;

		joined |= at > first && (at->branch_target || at->indirect_target);
		if (at > first && joined && !(rules & SLIDE_PAST_JOINS))
			break;
		/* Some kernels leave the shadow stack behind when they run a probed call. */
		if (at->probeable && !(rules & SLIDE_SHADOW_STACK && at->flow == FLOW_CALL) &&
		    (!found || cheap)) {
			*place = (struct return_place){ at->address, (int32_t)sp_delta, cheap,
							joined, intact };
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

/* BODY is the function around the call, and has been followed. */
static struct return_place place_in_body(const struct body *body, uint64_t return_address,
					 unsigned rules)
{
	const struct instruction *first = part_instruction_at(&body->parts[0], return_address);
	struct return_place place = { 0 };
	bool fragment;

	if (!first || first == body->parts[0].code.items || first[-1].flow != FLOW_CALL)
		return place;
	/* A cold part is entered anywhere, from a function that we may not have found. */
	fragment = is_fragment(body->module, body->parts[0].start);
	place.joined = first->branch_target || body->hidden_targets || fragment;
	place.sp_delta = -body->module->arch->call_push;
	if (first[-1].reachable || fragment || body->hidden_bare_targets)
		slide_return_place(body, first, rules, &place);
	return place;
}

bool sites_find_return_place(struct module *module, uint64_t return_address, unsigned rules,
			     struct return_place *place)
{
	struct body body;

	*place = (struct return_place){ 0 };
	if (!body_read(&body, module, return_address - 1, NULL) && module_fd(module) >= 0) {
		body_follow(&body);
		*place = place_in_body(&body, return_address, rules);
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

struct caller_search {
	const uint64_t *functions;
	size_t count;
	uint8_t *calls_of; /* how many each has so far */
	struct body body;  /* around the last candidate, and kept even if it would not decode */
	struct direct_calls *found;
};

static void check_candidate(struct caller_search *search, size_t function, uint64_t address)
{
	struct body *body = &search->body;
	struct part *part = &body->parts[0];
	struct module *module = body->module;
	const struct instruction *call;
	struct direct_call *added;

	if (address - part->start >= part->size) {
		body_free(body);
		if (body_read(body, module, address, NULL))
			module_function_bounds(module, address, &part->start, &part->size);
		else
			body_follow(body);
	}
	call = part_instruction_at(part, address);
	added = call && call->flow == FLOW_CALL ? VEC_ADD(&search->found->list) : NULL;
	if (!added)
		return;
	*added = (struct direct_call){ function, address + call->size,
				       place_in_body(body, address + call->size,
						     SLIDE_SHADOW_STACK) };
	search->calls_of[function]++;
}

static int by_value(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void scan_block(struct caller_search *search, struct code_bytes block)
{
	const struct arch *arch = search->body.module->arch;

	for (size_t at = 0; at < block.size && at < SCAN_BLOCK; at += arch->alignment) {
		struct code_bytes code = { block.bytes + at, block.size - at, block.address + at };
		uint64_t target = arch->peek_call(code);
		const uint64_t *function = target ? bsearch(&target, search->functions,
							    search->count, sizeof(target), by_value)
						  : NULL;

		if (function && search->calls_of[function - search->functions] < MOST_DIRECT_CALLS)
			check_candidate(search, function - search->functions, code.address);
	}
}

static void scan_segment(struct caller_search *search, const struct segment *segment,
			 struct meter *meter)
{
	const struct module *module = search->body.module;
	uint8_t *bytes = malloc(SCAN_BLOCK + ARCH_MAX_INSTRUCTION);
	size_t size = 1;

	for (uint64_t done = 0; bytes && size && done < segment->size && done < MAX_SECTION_SIZE &&
				meter_step(meter, "searching for callers in", module_name(module),
					   done, segment->size);
	     done += SCAN_BLOCK) {
		uint64_t from = segment->address + done;

		size = module_read(module, from, bytes, SCAN_BLOCK + ARCH_MAX_INSTRUCTION);
		scan_block(search, (struct code_bytes){ bytes, size, from });
	}
	free(bytes);
}

void sites_find_callers(struct module *module, const uint64_t *functions, size_t count,
			struct meter *meter, struct direct_calls *found)
{
	struct caller_search search = { functions, count, module->arch ? calloc(count, 1) : NULL,
					.body.module = module, .found = found };

	*found = (struct direct_calls){ 0 };
	VEC_EACH(segment, &module->segments)
		if (search.calls_of && segment->executable)
			scan_segment(&search, segment, meter);
	body_free(&search.body);
	free(search.calls_of);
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
