/*
 * A clone is the original less what constant arguments have ruled out. So it lies in the same
 * object file, and calls, touches and computes little that the original does not.
 */
#include "binary/clones.h"

#include "binary/body.h"
#include "binary/callers.h"

#include <string.h>
#include <sys/param.h>

#define NEIGHBOURS 64 /* functions on either side */
#define OPERATIONS 2048
#define LEAST_PERCENT 90
#define LEAST_BARE_LENGTH 12

struct likeness {
	struct table anchors; /* what it calls, and the variables that it names */
	unsigned operations[OPERATIONS];
	size_t length;
	uint64_t start, size;
};

static bool is_variable(const struct module *module, uint64_t address)
{
	VEC_EACH(segment, &module->segments)
		if (address - segment->address < segment->data_size)
			return true;
	return false;
}

static uint64_t anchor_of(const struct body *body, const struct instruction *instruction)
{
	const struct part *part = &body->parts[0];

	if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP)
		return instruction->target - part->start < part->size ? 0 : instruction->target;
	return !instruction->loads_constant && is_variable(body->module, instruction->reference)
		       ? instruction->reference
		       : 0;
}

/* Free its anchors whatever the result. */
static bool describe(struct module *module, uint64_t function, struct likeness *likeness)
{
	struct body body;
	bool decoded = !body_read(&body, module, function, NULL);

	*likeness = (struct likeness){ .start = body.parts[0].start, .size = body.parts[0].size };
	VEC_EACH(instruction, &body.parts[0].code) {
		uint64_t anchor = anchor_of(&body, instruction);

		if (anchor)
			table_get(&likeness->anchors, &anchor, sizeof(anchor), 1);
		if (!instruction->padding && !instruction->indirect_target) {
			likeness->operations[instruction->operation % OPERATIONS]++;
			likeness->length++;
		}
	}
	body_free(&body);
	return decoded;
}

static bool has_anchor(const struct likeness *likeness, uint64_t address)
{
	return table_find(&likeness->anchors, &address, sizeof(address));
}

/*
 * Higher for a better likeness; 0 if it says too little. Any two loops look alike, so one without
 * anchors counts only if the original IS_BYPASSED: nothing calls it directly.
 */
static size_t resemblance(const struct likeness *copy, const struct likeness *original,
			  bool is_bypassed)
{
	size_t anchors = copy->anchors.count, matched = 0;

	if (copy->length * 3 > original->length * 2 || anchors * 3 < original->anchors.count ||
	    (!anchors && (!is_bypassed || copy->length < LEAST_BARE_LENGTH)) ||
	    has_anchor(original, copy->start))
		return 0;
	TABLE_EACH(char, anchor, &copy->anchors)
		if (!table_find(&original->anchors, table_key(anchor), sizeof(uint64_t)))
			return 0;
	for (size_t i = 0; i < OPERATIONS; i++)
		matched += MIN(copy->operations[i], original->operations[i]);
	return matched * 100 >= copy->length * LEAST_PERCENT ? matched + anchors * original->length
							     : 0;
}

/* Every other function reads the clock or frees something. */
static bool shares_only_an_import(struct module *module, const struct likeness *copy)
{
	uint64_t anchor;

	if (copy->anchors.count != 1)
		return false;
	memcpy(&anchor, table_key(table_next(&copy->anchors, NULL)), sizeof(anchor));
	return module_in_plt(module, anchor);
}

static bool is_called(struct module *module, uint64_t function)
{
	struct direct_calls calls;
	bool called;

	sites_find_callers(module, &function, 1, NULL, &calls);
	called = calls.list.count;
	VEC_FREE(&calls.list);
	return called;
}

static bool could_be_clone(struct module *module, const struct code_range *range,
			   const struct likeness *original)
{
	return range->size <= original->size && !module_function_at(module, range->start) &&
	       !module_in_plt(module, range->start) && !is_fragment(module, range->start);
}

static uint64_t find_likest(struct module *module, const struct likeness *original,
			    bool is_bypassed)
{
	const struct code_range *own = module_range_at(module, original->start);
	size_t index = own ? own - module->ranges.items : 0;
	struct likeness copy;
	size_t best = 0;
	uint64_t found = 0;

	for (size_t i = index - MIN(index, NEIGHBOURS);
	     own && i <= index + NEIGHBOURS && i < module->ranges.count; i++) {
		const struct code_range *range = &module->ranges.items[i];
		size_t score = 0;

		if (!could_be_clone(module, range, original))
			continue;
		if (describe(module, range->start, &copy) && !shares_only_an_import(module, &copy))
			score = resemblance(&copy, original, is_bypassed);
		table_free(&copy.anchors);
		if (score > best) {
			best = score;
			found = range->start;
		}
	}
	return found;
}

uint64_t module_find_unnamed_clone(struct module *module, uint64_t function, bool is_program)
{
	struct likeness original;
	uint64_t found =
		describe(module, function, &original) ? find_likest(module, &original, true) : 0;

	/* Only now is the whole file read. A library's export is cloned only if it binds locally.
	 */
	if (found && is_called(module, function))
		found = find_likest(module, &original, false);
	else if (!is_program)
		found = 0;
	table_free(&original.anchors);
	return found && is_called(module, found) ? found : 0;
}
