#include "diagnose/incidents/signals.h"

#include "diagnose/incidents/delay.h"

#include <string.h>

#define ADVICE_ON_SIGNALS "Find out why it stops the process: job control, or a CPU limiter."

static bool is_ours(const struct incident *incident)
{
	struct call by = { .has_culprit = true,
			   .culprit = { incident->by_pid, incident->by_tid,
					.comm = incident->by_comm } };

	return call_culprit(&by) == CULPRIT_TRACER;
}

/* Older files have no incidents. A signal may bring a thread its work, but not in these waits. */
static bool explain_by_waker(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	enum wait_kind wait = call_wait(call);

	if (call->policy || call_culprit(call) != CULPRIT_THREAD ||
	    stack_action(call->culprit_stack) != ACTION_SIGNAL ||
	    (wait != WAIT_NO_SYSCALL && wait != WAIT_SLEEP))
		return false;
	blame_thread(problem, &call->culprit, call->culprit_stack);
	problem->advice = ADVICE_ON_SIGNALS;
	return problem_is(problem, stall, "stopped", "%s was stopped until %s sent it a signal.",
			  stall->name, culprit_text(stall));
}

bool explain_suspension(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;

	if ((call->cause != CAUSE_BLOCKED && call->cause != CAUSE_GAP) ||
	    call_culprit(call) != CULPRIT_THREAD || call_wait(call) == WAIT_FOR_CORE ||
	    !is_in_signal_handler(call->stack))
		return false;
	blame_thread(problem, &call->culprit, call->culprit_stack);
	problem->advice = "A garbage collector stops the threads that it knows in this way: keep "
			  "this one out of its runtime, or collect less often.";
	return problem_is(problem, stall, "stopped",
			  "%s was held in a signal handler until %s let it go.", stall->name,
			  culprit_text(stall));
}

/* A terminal's keys are handled by one of the kernel's workers. */
static bool came_from_terminal(const struct incident *stop)
{
	return stop->detail && !strcmp(stop->detail, "SIGTSTP") && stop->by_comm &&
	       !strncmp(stop->by_comm, "kworker/", strlen("kworker/"));
}

static const char *stopped_comm(const struct stall *stall, const struct incident *stop)
{
	const struct process_info *process = snapshot_process(stall->snapshot, stop->pid);

	if (process)
		return process->comm;
	VEC_EACH(link, &stall->call->chain)
		if (link->thread.tid == stop->tid)
			return link->thread.comm;
	return stall->call->culprit.tid == stop->tid ? stall->call->culprit.comm : NULL;
}

static const char *stopped_party(const struct stall *stall, const struct incident *stop)
{
	int own = stall->node->pid ?: stall->thread ? stall->thread->pid : 0;

	if (!own || !stop->pid || stop->pid == own)
		return stall->name;
	return texts_format(stall->texts, "%s waited for %s (pid %d), which", stall->name,
			    stopped_comm(stall, stop) ?: "a process", stop->pid);
}

bool explain_stop(struct problem *problem, const struct stall *stall)
{
	struct delay delay =
		call_delay(stall->snapshot, stall->call, INCIDENT_STOP, INCIDENT_FREEZER);
	const struct incident *stop = delay.longest;
	struct long_text author;
	bool has_author;
	const char *name;

	if (!delay_explains(stall, delay.ns))
		return explain_by_waker(problem, stall);
	if (is_ours(stop))
		return false;
	name = stopped_party(stall, stop);
	evidence_number(problem, "stopped_ns", delay.ns);
	evidence_text(problem, "signal", stop->detail);
	if (came_from_terminal(stop)) {
		problem->advice =
			"Start it in the background, with &, or in a terminal of its own.";
		return problem_is(problem, stall, "stopped",
				  "%s was stopped by a Ctrl-Z in its terminal.", name);
	}
	author = incident_author(stop);
	has_author = stop->by_pid || stop->by_comm;
	blame_author(problem, stop);
	if (!has_author)
		problem->blame = (struct blame){ .name = stall->node->name,
						 .pid = stop->pid,
						 .tid = stop->tid };
	if (stop->kind == INCIDENT_FREEZER) {
		problem->advice =
			"Find out why its cgroup is frozen: a paused container, or a suspend.";
		if (!has_author)
			return problem_is(problem, stall, "stopped", "%s was frozen.", name);
		return problem_is(problem, stall, "stopped", "%s was frozen until %s thawed it.",
				  name, author.text);
	}
	if (!has_author) {
		problem->advice = "Let it go on, with fg or kill -CONT, or detach the debugger.";
		return problem_is(problem, stall, "stopped", "%s was stopped by %s.", name,
				  stop->kind == INCIDENT_DEBUGGER ? "a debugger" : "a signal");
	}
	if (stop->kind == INCIDENT_DEBUGGER) {
		problem->advice = "Detach the debugger, or strace.";
		return problem_is(problem, stall, "stopped", "%s was held by the debugger %s.",
				  name, author.text);
	}
	problem->advice = ADVICE_ON_SIGNALS;
	if (!stop->detail)
		return problem_is(problem, stall, "stopped",
				  "%s was stopped until %s continued it.", name, author.text);
	return problem_is(problem, stall, "stopped", "%s was stopped by a %s from %s.", name,
			  stop->detail, author.text);
}

/* How the sentence goes on after the process's name. */
static struct long_text explain_kill(struct problem *problem, const struct incident *kill)
{
	struct long_text author = incident_author(kill);
	const char *signal = kill->detail ?: "a signal";
	struct short_text limit = text_time(kill->limit_ns);

	evidence_text(problem, "signal", kill->detail);
	if (kill->kind == INCIDENT_RTTIME_LIMIT || kill->kind == INCIDENT_CPU_LIMIT)
		evidence_number(problem, "limit_ns", kill->limit_ns);
	switch (kill->kind) {
	case INCIDENT_RTTIME_LIMIT:
		blame_author(problem, kill);
		problem->blame.name = "RLIMIT_RTTIME";
		problem->advice = kill->limit_ns ? "Move long work off the real-time thread, or "
						   "raise the limit, which rtkit "
						   "and systemd's LimitRTTIME set."
						 : "A limit of zero kills any real-time thread: "
						   "find what set it, such as a "
						   "desktop portal or rtkit's client.";
		if (!kill->limit_ns)
			return long_text("was killed by the kernel (%s): RLIMIT_RTTIME was zero, "
					 "and %s is a real-time thread",
					 signal, kill->by_comm ?: "?");
		return long_text(
			"was killed by the kernel (%s): the real-time thread %s ran without "
			"a sleep for longer than RLIMIT_RTTIME, %s",
			signal, kill->by_comm ?: "?", limit.text);
	case INCIDENT_CPU_LIMIT:
		problem->blame = (struct blame){ .name = "RLIMIT_CPU", .pid = kill->pid };
		problem->advice = "Raise or remove the limit (ulimit -t).";
		return long_text("was killed by the kernel (%s): it had used up RLIMIT_CPU, %s",
				 signal, limit.text);
	case INCIDENT_OUT_OF_MEMORY:
		problem->blame = (struct blame){ .name = "the OOM killer", .pid = kill->pid };
		problem->advice =
			"Use less memory, or raise its cgroup's memory.max; dmesg has more.";
		return long_text("was killed by the kernel for lack of memory");
	default:
		blame_author(problem, kill);
		if (kill->by_pid == kill->pid && text_compare(signal, "SIGKILL")) {
			problem->advice =
				"Look at its core dump (coredumpctl), or run it in a debugger.";
			return long_text("crashed with %s in %s", signal, author.text);
		}
		problem->advice = "Find out why that process ends this one.";
		return long_text("was killed by a %s from %s", signal, author.text);
	}
}

void add_kills(const struct cbt_snapshot *snapshot, struct texts *texts, problem_list *problems)
{
	problem_list all = { 0 };

	INCIDENT_EACH(kill, snapshot) {
		struct problem problem = { .kind = "killed", .count = 1, .ending = kill };
		const struct process_info *process;
		struct long_text text;

		if (kill->kind < INCIDENT_KILL || (kill->kind == INCIDENT_KILL && is_ours(kill)) ||
		    !ran_callbacks(snapshot, kill->pid))
			continue;
		process = snapshot_process(snapshot, kill->pid);
		text = explain_kill(&problem, kill);
		problem.summary = texts_format(
			texts, "At %s, %s %s.", moment(kill->start_ns).text,
			process && process->name ? process->name : "the process", text.text);
		problem_append(&all, &problem, texts);
		/* That call is the same event. Another stuck one may be why it was killed. */
		if (kill->kind == INCIDENT_RTTIME_LIMIT)
			VEC_KEEP(other, problems,
				 !other->stuck || other->stuck->tid != kill->by_tid);
	}
	if (!all.count)
		return;
	texts->out_of_memory |= !VEC_APPEND_ALL(&all, problems);
	VEC_FREE(problems);
	*problems = all;
}
