#include "diagnose/busy_syscalls.h"

#include <string.h>
#include <sys/param.h>

struct syscall_time {
	uint64_t ns;
	int64_t since; /* the start of the first */
	const char *costliest;
};

static struct syscall_time time_in_syscalls(const struct stall *stall)
{
	const struct call *call = stall->call;
	int64_t end = call->start_ns + (int64_t)call->duration_ns;
	struct syscall_time all = { .since = end };
	struct table by_name = { 0 };
	uint64_t most = 0;

	VEC_EACH(span, &call->spans) {
		uint64_t *ns;

		if (span->kind != SPAN_SYSCALL || !span->name || span->start_ns < call->start_ns ||
		    span->start_ns >= end)
			continue;
		ns = table_get(&by_name, span->name, strlen(span->name), sizeof(*ns));
		stall->texts->out_of_memory |= !ns;
		if (!ns)
			break;
		all.since = MIN(all.since, span->start_ns);
		all.ns += span->duration_ns;
		*ns += span->duration_ns;
		if (*ns > most) {
			most = *ns;
			all.costliest = span->name;
		}
	}
	table_free(&by_name);
	return all;
}

/* A sample in the kernel has the stack of the C library's wrapper. */
static bool is_sampled_in_wrappers(const struct call *call)
{
	int64_t lead = 0;

	VEC_EACH(spot, &call->hot_spots)
		if (spot->stack && spot->stack->count)
			lead += frame_is_runtime(spot->stack->frames) ? (int64_t)spot->count
								      : -(int64_t)spot->count;
	return lead > 0;
}

bool explain_busy_syscalls(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	uint64_t awake = call->duration_ns - call->breakdown[CAUSE_WAKEUP];
	uint64_t cpu = call->breakdown[CAUSE_CPU];
	struct syscall_time time;
	double inside;

	if (call->cause != CAUSE_CPU)
		return false;
	time = time_in_syscalls(stall);
	inside = (double)time.ns;
	/* Only the last events were kept. They stand for the rest if the samples agree. */
	if (call->spans_cut && is_sampled_in_wrappers(call))
		inside =
			(double)awake *
			ratio(time.ns, call->duration_ns - (uint64_t)(time.since - call->start_ns));
	/* All of its time off the CPU may have been inside them too. */
	if (!time.costliest || inside <= (double)awake - (double)cpu / 2)
		return false;
	blame_own_code(problem, stall, time.costliest);
	problem->advice = "Move the syscall to another thread, and pass its data through a ring "
			  "buffer.";
	return problem_is(problem, stall, "waiting", "%s spent its time in the kernel, in %s%s.",
			  stall->name, time.costliest, caller_text(", under ", call->stack).text);
}
