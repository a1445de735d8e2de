#include "binary/last_branches.h"

#include "binary/flow.h"

#define LONGEST_EPILOGUE 24 /* instructions */

static bool add_place(struct last_branches *exits, const struct instruction *at, int64_t depth,
		      struct flag_test condition)
{
	if (exits->count == ARRAY_LENGTH(exits->places) || !at->probeable || depth < 0 ||
	    depth > INT32_MAX)
		return false;
	exits->places[exits->count++] = (struct entry_site){ .address = at->address,
							     .sp_delta = (uint32_t)depth,
							     .condition = condition };
	return true;
}

static bool add_branch(struct last_branches *exits, const struct instruction *branch, int64_t depth,
		       bool taken)
{
	struct flag_test condition = branch->taken_if;

	if (!branch->emulated || (branch->flow != FLOW_JUMP && !condition.flags))
		return false;
	/* One that ends a loop would trap in every round. */
	if (!taken && branch->target <= branch->address)
		return false;
	condition.any_set ^= !taken;
	return add_place(exits, branch, depth, condition);
}

static bool add_jumps_to(struct last_branches *exits, const struct body *body,
			 const struct instruction *at, int64_t depth)
{
	for (size_t i = 0; i < body->part_count; i++)
		VEC_EACH(from, &body->parts[i].code)
			if (from->reachable && from->target == at->address &&
			    !add_branch(exits, from, depth, true))
				return false;
	return true;
}

/* Goes back from RET, until a way in is no branch. That and all others then share one place. */
static bool add_epilogue(struct last_branches *exits, const struct body *body,
			 const struct part *part, const struct instruction *ret)
{
	int64_t depth = 0;

	for (const struct instruction *at = ret;; depth += (--at)->sp_change) {
		size_t count = exits->count;

		if (at > part->code.items && ret - at < LONGEST_EPILOGUE && !at->indirect_target &&
		    add_jumps_to(exits, body, at, depth)) {
			const struct instruction *before = at - 1;

			if (!before->reachable || !falls_through(before))
				return true;
			if (before->flow == FLOW_NEXT && before->plain && before->probeable &&
			    !before->stores)
				continue;
			if (before->flow == FLOW_BRANCH && add_branch(exits, before, depth, false))
				return true;
		}
		exits->count = count;
		return add_place(exits, at, depth, (struct flag_test){ 0 });
	}
}

static bool has_only_direct_jumps(const struct body *body)
{
	for (size_t i = 0; i < body->part_count; i++)
		if (body->parts[i].compiled)
			return false;
	return !body->tail_jumps && !body->leaves_unseen && !body->hidden_targets;
}

static bool add_epilogues(struct last_branches *exits, const struct body *body)
{
	for (const struct part *part = body->parts; part < body->parts + body->part_count; part++)
		VEC_EACH(ret, &part->code)
			if (ret->flow == FLOW_RETURN && ret->reachable &&
			    !add_epilogue(exits, body, part, ret))
				return false;
	return true;
}

bool sites_find_last_branches(struct module *module, uint64_t function, struct last_branches *exits)
{
	struct body body;
	bool found = !body_read(&body, module, function, NULL), has_branch = false;

	exits->count = 0;
	if (found)
		body_follow(&body);
	found = found && has_only_direct_jumps(&body) && add_epilogues(exits, &body);
	body_free(&body);
	for (size_t i = 0; i < exits->count; i++)
		has_branch |= exits->places[i].condition.flags;
	return found && has_branch;
}
