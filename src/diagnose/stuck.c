#include "diagnose/stuck.h"

#include "diagnose/explain.h"

struct problem explain_open_call(const struct inquiry *inquiry, const struct open_call *call)
{
	struct call so_far = {
		.node = call->node,
		.tid = call->tid,
		.start_ns = (int64_t)(inquiry->snapshot->elapsed_ns - call->age_ns),
		.duration_ns = call->age_ns,
		.deadline_ns = open_call_deadline(inquiry->snapshot, call),
		.cause = CAUSE_BLOCKED,
		.detail = call->waiting_in,
		.stack = call->stack,
	};
	struct problem problem = explain_call(inquiry, &so_far);
	bool is_stopped = !text_compare(problem.kind, "stopped");

	problem.summary = texts_format(inquiry->texts, "%s%s%s",
				       open_call_sentence(inquiry->snapshot, call).text,
				       is_stopped ? " " : "", is_stopped ? problem.summary : "");
	if (call->holder_comm && !text_compare(problem.kind, "lock")) {
		problem.blame =
			(struct blame){ .name = call->holder_comm,
					.pid = snapshot_node(inquiry->snapshot, call->node)->pid,
					.tid = call->holder_tid,
					.comm = call->holder_comm };
		problem.summary = texts_format(
			inquiry->texts,
			"%s The mutex at the end of that wait is held by %.100s (thread %d).",
			problem.summary, call->holder_comm, call->holder_tid);
	}
	problem.stuck = call;
	problem.count = so_far.deadline_ns != 0;
	if (!call->waiting_in && !is_stopped)
		problem.advice =
			"It is in no syscall: look at its stack for a loop, and at whether "
			"the process is stopped.";
	return problem;
}

/* The trace ended during one more late call like those that did end, which tell its cause. */
static bool was_cut_short(const struct cbt_snapshot *snapshot, const struct open_call *call)
{
	const struct node *node = snapshot_node(snapshot, call->node);

	return node->late && call->age_ns / 2 < node->duration.max;
}

/* The oldest call of a thread stands for those inside it, unless only they have a deadline. */
static void choose_calls(const struct inquiry *inquiry, struct table *by_thread)
{
	const struct cbt_snapshot *snapshot = inquiry->snapshot;

	VEC_EACH(call, &snapshot->open_calls) {
		const struct open_call **chosen;

		/* A stage may wait for its next frame for as long as it likes. */
		if (snapshot_node(snapshot, call->node)->kind == NODE_STAGE ||
		    !open_call_is_stuck(snapshot, call) || was_cut_short(snapshot, call))
			continue;
		chosen = table_get(by_thread, &call->tid, sizeof(int), sizeof(void *));
		inquiry->texts->out_of_memory |= !chosen;
		if (chosen && (!*chosen || (!open_call_deadline(snapshot, *chosen) &&
					    open_call_deadline(snapshot, call))))
			*chosen = call;
	}
}

void find_stuck_calls(const struct inquiry *inquiry, bool past_deadline, problem_list *list)
{
	struct table by_thread = { 0 };

	choose_calls(inquiry, &by_thread);
	TABLE_EACH(const struct open_call *, call, &by_thread) {
		struct problem problem = explain_open_call(inquiry, *call);

		if (problem.count == past_deadline)
			problem_append(list, &problem, inquiry->texts);
	}
	table_free(&by_thread);
}
