#include "plan/pipelines.h"

#include "plan/functions.h"
#include "plan/needs.h"

void pipelines_add_needs(struct plan_needs *needs)
{
	needs_add_role(needs, PROBE_ENTER);
	needs_add_role(needs, PROBE_LINK_PADS);
	needs_add_role(needs, PROBE_CHANGE_STATE);
	needs->arguments = needs->stages = true;
}

int pipelines_add_function(struct plan *plan, struct callback wanted, int sibling)
{
	struct cbt_error error;
	int index;

	wanted.optional = wanted.never_periodic = true;
	wanted.instance = (struct arg_choice){ .wanted = true, .size = 8 };
	wanted.stage.node_callback = sibling == NO_CALLBACK ? (int)plan->callbacks.count : sibling;
	index = functions_add(plan, &wanted, &error);
	if (index < 0)
		plan_note(plan, true, "some stages of %s are not timed, in %s: %s",
			  wanted.framework, module_name(wanted.module), error.message);
	return index >= 0 && plan->callbacks.items[index].stage.call ? index : NO_CALLBACK;
}

bool plan_has_stages(const struct plan *plan)
{
	VEC_EACH(callback, &plan->callbacks)
		if (callback->stage.call)
			return true;
	return false;
}

bool plan_has_callbacks(const struct plan *plan)
{
	VEC_EACH(callback, &plan->callbacks)
		if (!callback->stage.call)
			return true;
	return plan->stages_ran;
}
