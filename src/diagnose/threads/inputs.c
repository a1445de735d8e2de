#include "diagnose/threads/inputs.h"

#include "model/totals.h"

/* A pipe of commands is empty in most calls, and one that is read until it is empty in all. */
static bool ran_empty(const struct total *total, const struct node *root)
{
	const struct finding *finding = total->commonest;

	return root && root->deadline_ns && finding->kind == FINDING_SYSCALL &&
	       finding->scope == SCOPE_CALLBACK && !text_compare(finding->name, "read") &&
	       !text_compare(finding->detail, "pipe") && total->errors &&
	       total->errors < node_count(root) / 4 &&
	       total->count > total->errors + node_count(root) / 2;
}

void find_empty_inputs(const struct inquiry *inquiry, struct verdict *verdict)
{
	struct totals totals = { 0 };

	inquiry->texts->out_of_memory |= !totals_build(&totals, inquiry->snapshot, true);
	VEC_EACH(total, &totals) {
		const struct call read = { .node = total->root, .stack = total->commonest->stack };
		struct problem risk = { .advice =
						"Look at the process that writes into the pipe: "
						"make it stall less, or buffer more of its data." };
		struct stall stall;

		if (!ran_empty(total, snapshot_node(inquiry->snapshot, total->root)))
			continue;
		stall = stall_of(inquiry, &read);
		blame_own_code(&risk, &stall, "the pipe's writer");
		evidence_number(&risk, "failed_reads", total->errors);
		problem_is(
			&risk, &stall, "starved",
			"%s reads a pipe in most calls, and got nothing %s. If that is its audio, "
			"it had none to play.",
			stall.name, counted(total->errors, "time").text);
		problem_append(&verdict->risks, &risk, inquiry->texts);
		verdict->coverage.doubt =
			verdict->coverage.doubt ?: "a pipe that it reads ran empty";
	}
	VEC_FREE(&totals);
}
