#include "binary/flow.h"

#include "binary/body.h"
#include "binary/cfi.h"

#define MAX_TABLE_ENTRIES 65536 /* in all of a function's tables */
#define MAX_DISPATCH_GAP 3	/* instructions between a table's addition and its jump */

struct place {
	struct part *part;
	struct instruction *instruction;
};

struct walk {
	struct body *body;
	VEC(struct place) pending;
	size_t table_entries;
};

static struct part *part_at(struct body *body, uint64_t address)
{
	for (size_t i = 0; i < body->part_count; i++)
		if (address - body->parts[i].start < body->parts[i].size)
			return &body->parts[i];
	return NULL;
}

static void lose_track(struct body *body)
{
	body->tail_jumps = body->leaves_unseen = true;
}

static void give_up(struct body *body)
{
	lose_track(body);
	body->hidden_targets = body->hidden_bare_targets = true;
}

static void reach(struct walk *walk, struct part *part, struct instruction *instruction)
{
	struct place *place;

	if (instruction->reachable)
		return;
	instruction->reachable = true;
	place = VEC_ADD(&walk->pending);
	if (place)
		*place = (struct place){ part, instruction };
	else
		give_up(walk->body);
}

static bool branch_to(struct walk *walk, struct part *part, uint64_t address)
{
	struct instruction *target = part_instruction_at(part, address);

	if (!target) {
		target = part_instruction_at(part, address - 1);
		if (!target || !target->has_lock_prefix)
			return false;
	}
	target->branch_target = true;
	reach(walk, part, target);
	return true;
}

static void follow_jump(struct walk *walk, const struct part *from, uint64_t target)
{
	struct body *body = walk->body;
	struct part *part = part_at(body, target);

	if (!part && !module_in_plt(body->module, target)) {
		part = body_add_part(body, target, NULL);
		if (part) {
			bool fragment = is_fragment(body->module, part->start);

			part->own = from->own && fragment;
			body->tail_jumps |= !fragment;
		}
	}
	if (!part || !branch_to(walk, part, target))
		lose_track(body);
}

static bool starts_fragment(struct module *module, uint64_t address)
{
	uint64_t start, size;

	return module_function_bounds(module, address, &start, &size) && start == address &&
	       is_fragment(module, address);
}

/*
 * A table's length is not known, so this reads on while the entries make sense. Too many targets
 * only make the callers more careful. Entries are 4-byte distances from the table, or addresses.
 */
static size_t follow_table(struct walk *walk, struct part *from, uint64_t table, bool relative)
{
	struct body *body = walk->body;
	size_t count;

	for (count = 0; walk->table_entries++ < MAX_TABLE_ENTRIES; count++) {
		size_t size = relative ? sizeof(int32_t) : sizeof(uint64_t);
		uint64_t target = 0;
		struct part *part;

		if (module_read(body->module, table + count * size, &target, size) != size)
			break;
		if (relative)
			target = table + (int32_t)target;
		part = part_at(body, target);
		if (part && (part == from || part->own) && target != body->parts[0].start) {
			if (!branch_to(walk, part, target))
				break;
		} else if (!part && starts_fragment(body->module, target)) {
			follow_jump(walk, from, target);
		} else if (target != from->start + from->size || !(relative || count)) {
			/* The end of the function is where clang sends impossible cases. */
			break;
		}
	}
	if (walk->table_entries > MAX_TABLE_ENTRIES)
		give_up(body);
	return count;
}

/* A switch in position-independent code adds an entry to a base; a tail call adds nothing. */
static bool is_dispatch(const struct part *part, const struct instruction *jump)
{
	for (const struct instruction *at = jump;
	     at > part->code.items && jump - at < MAX_DISPATCH_GAP && at[-1].flow == FLOW_NEXT;
	     at--)
		if (at[-1].written_register == jump->jump_register && jump->jump_register)
			return at[-1].adds_registers;
	return false;
}

/* The table's address may be loaded far from the jump: try every one that the part computes. */
static bool follow_relative_tables(struct walk *walk, struct part *part)
{
	if (!part->tried_tables) {
		part->tried_tables = true;
		VEC_EACH(instruction, &part->code)
			if (instruction->computes_reference)
				part->has_tables |=
					follow_table(walk, part, instruction->reference, true) > 0;
	}
	return part->has_tables;
}

static void follow_indirect(struct walk *walk, struct part *part, const struct instruction *jump)
{
	struct body *body = walk->body;
	bool dispatch = is_dispatch(part, jump), bare;

	if (dispatch
		    ? follow_relative_tables(walk, part)
		    : jump->indexes_reference && follow_table(walk, part, jump->reference, false)) {
		part->compiled = true;
		return;
	}
	/* A ret that jumps is a retpoline, whose CFI describes the thunk and not its user. */
	bare = jump->disguised || cfi_frame_state(body->module, jump->address) != FRAME_SET_UP;
	if (bare)
		lose_track(body);
	else
		part->compiled = true;
	/* A jump through one fixed slot, such as a GOT entry, goes to another function. */
	if (jump->reference && !jump->indexes_reference)
		return;
	body->hidden_targets = true;
	body->hidden_bare_targets |= bare;
}

static void visit(struct walk *walk, struct part *part, struct instruction *instruction)
{
	enum flow flow = instruction->flow;

	if (flow == FLOW_JUMP || flow == FLOW_BRANCH)
		follow_jump(walk, part, instruction->target);
	else if (flow == FLOW_INDIRECT_JUMP)
		follow_indirect(walk, part, instruction);
	else if (flow == FLOW_CALL && instruction->target != part->start)
		branch_to(walk, part, instruction->target);
	if (!falls_through(instruction))
		return;
	if (instruction + 1 < part->code.items + part->code.count)
		reach(walk, part, instruction + 1);
	else if (part->falls_off)
		lose_track(walk->body);
}

static void drain(struct walk *walk)
{
	while (walk->pending.count) {
		struct place place = walk->pending.items[--walk->pending.count];

		visit(walk, place.part, place.instruction);
	}
}

/* Exception handlers, and the cases of a table that we cannot read, have no visible way in. */
static bool reach_the_rest(struct walk *walk, struct part *part)
{
	bool found = false;

	VEC_EACH(instruction, &part->code) {
		if (instruction->reachable || instruction->padding ||
		    instruction->flow == FLOW_TRAP)
			continue;
		instruction->branch_target = found = true;
		reach(walk, part, instruction);
		drain(walk);
	}
	return found;
}

/* What remains may be data. It gets no probe; if it is code, a call may end in it unseen. */
static void doubt_the_rest(struct body *body, const struct part *part)
{
	VEC_EACH(instruction, &part->code) {
		if (instruction->reachable || instruction->padding ||
		    instruction->flow == FLOW_TRAP)
			continue;
		body->hidden_targets = true;
		if (instruction->flow != FLOW_NEXT && instruction->flow != FLOW_CALL)
			body->leaves_unseen = true;
	}
}

void body_follow(struct body *body)
{
	struct walk walk = { .body = body };
	bool more = true;

	reach(&walk, &body->parts[0], body->parts[0].code.items);
	drain(&walk);
	while (more) {
		more = false;
		for (size_t i = 0; i < body->part_count; i++) {
			struct part *part = &body->parts[i];

			if (part->compiled || (part->own && body->parts[0].compiled))
				more |= reach_the_rest(&walk, part);
		}
	}
	for (size_t i = 0; i < body->part_count; i++)
		if (body->parts[i].own || body->parts[i].code.items[0].reachable)
			doubt_the_rest(body, &body->parts[i]);
	VEC_FREE(&walk.pending);
}
