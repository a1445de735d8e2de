#include "model/library_call.h"

#include "base/c_names.h"

#include <string.h>

struct call_site call_site_of(const struct finding *finding, size_t first, size_t most)
{
	struct call_site site = { .node = finding->node,
				  .between = finding->scope == SCOPE_BETWEEN };
	const struct stack *stack = finding->stack;
	size_t count = 0;

	for (size_t i = first; stack && i < stack->count && count < most; i++) {
		if (stack->frames[i].inlined)
			continue;
		site.frames[count].module = stack->frames[i].module;
		site.frames[count++].address = stack->frames[i].address;
	}
	return site;
}

static size_t depth_within(const struct stack *stack, bool (*is_within)(const char *module))
{
	size_t depth = 0;

	while (stack && depth < stack->count && is_within(stack->frames[depth].module))
		depth++;
	return depth;
}

size_t runtime_depth(const struct stack *stack)
{
	return depth_within(stack, module_is_runtime);
}

size_t c_library_depth(const struct stack *stack)
{
	return depth_within(stack, module_is_c_library);
}

size_t stack_own_frame(const struct stack *stack)
{
	size_t index = 0;

	while (stack && index + 1 < stack->count && stack->frames[index].inlined)
		index++;
	return index;
}

struct long_text called_name(const struct finding *finding, size_t depth)
{
	const struct stack *stack = finding->stack;
	/* After a tail call, a stack may have no frame of the program's. */
	const char *name = depth && depth < stack->count ? stack->frames[depth - 1].function : NULL;

	/* A probe knows its function's name better than a frame, which may have an alias. */
	if (!name || (finding->kind != FINDING_SYSCALL && depth - 1 == stack_own_frame(stack)))
		return long_text("%s", finding->name ?: "?");
	return long_text("%s", strstr(name, "::") ? name : c_source_name(name).text);
}

bool finding_frees_nothing(const struct finding *finding)
{
	return finding->kind == FINDING_ALLOC && !text_compare(finding->detail, DETAIL_OF_NULL);
}
