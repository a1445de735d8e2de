#include "session/holds.h"

#include "base/atomic.h"
#include "kernel/holds.h"
#include "session/catchers.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

int holding_begin(struct holding *holding, const struct uprobes *uprobes, struct cbt_error *error)
{
	struct kernel *kernel = uprobes->services->kernel;
	int ends[2];
	pid_t child;
	char ready;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail(error, "cannot make a socket pair: %m");
	child = fork();
	if (!child)
		catchers_run(kernel_holds(kernel), kernel_bells_fd(kernel), ends[0]);
	close(ends[0]);
	if (child < 0) {
		close(ends[1]);
		return fail(error, "cannot start a process to hold the command: %m");
	}
	*holding = (struct holding){ uprobes, kernel_holds(kernel), .catchers = child,
				     .lifeline = ends[1] };
	if (TEMP_FAILURE_RETRY(read(holding->lifeline, &ready, 1)) != 1)
		return fail(error, "cannot start a thread on each CPU to hold the command");
	STORE(holding->shared->catchers, child);
	STORE(holding->shared->on, true);
	return 0;
}

static void release(const struct holding *holding, uint32_t slot)
{
	struct hold *hold = &holding->shared->slots[slot % MAX_HOLDS];
	pid_t catcher;

	STORE(hold->released, true);
	catcher = (pid_t)LOAD(hold->catcher);
	if (catcher)
		tgkill(holding->catchers, catcher, CATCHER_SIGNAL);
	else if (LOAD(hold->pid))
		kill(holding->catchers, CATCHER_SIGNAL);
}

void holding_remember(struct holding *holding, const struct record_header *record)
{
	uint32_t slot = record->stop - 1;

	if (holding->catchers && !VEC_APPEND(&holding->slots, &slot, 1))
		release(holding, slot);
}

static void note_who_has_probes(const struct holding *holding)
{
	EACH_LIVE_TARGET(target, holding->uprobes->targets)
		STORE(holding->shared->without_probes[target->tgid % MAX_PROCESSES],
		      uprobes_any_attached(holding->uprobes, target) ? 0 : target->tgid);
}

static bool catchers_have_died(const struct holding *holding)
{
	struct pollfd lifeline = { .fd = holding->lifeline, .events = POLLIN };

	return poll(&lifeline, 1, 0) > 0;
}

static void admit_failures(struct holding *holding)
{
	const struct services *services = holding->uprobes->services;
	struct cbt_error error;

	if (LOAD(holding->shared->seen) && !holding->admitted_stop) {
		holding->admitted_stop = true;
		notify(services->notices, CBT_NOTICE_INFO,
		       "a process was stopped for its probes in a way that its parent can see: to "
		       "hide that takes real-time priority, and a process with no other tracer");
	}
	if (LOAD(holding->shared->outrun) && !holding->admitted_outrun) {
		holding->admitted_outrun = true;
		fail(&error, "a real-time thread ran ahead of its probes, so first calls may be "
			     "missing: on PREEMPT_RT, give the irq_work threads a higher priority "
			     "than a thread that forks, execs or loads a library");
		admit_failed_probe(services, &error);
	}
}

void holding_release(struct holding *holding)
{
	if (!holding->catchers)
		return;
	note_who_has_probes(holding);
	VEC_EACH(slot, &holding->slots)
		release(holding, *slot);
	holding->slots.count = 0;
	admit_failures(holding);
	if (catchers_have_died(holding)) {
		notify(holding->uprobes->services->notices, CBT_NOTICE_WARNING,
		       "cbt-catcher was killed, so new processes and libraries no longer wait for "
		       "their probes");
		holding_end(holding);
	}
}

void holding_end(struct holding *holding)
{
	if (!holding->catchers)
		return;
	shutdown(holding->lifeline, SHUT_WR);
	TEMP_FAILURE_RETRY(waitpid(holding->catchers, NULL, 0));
	close(holding->lifeline);
	holding->catchers = 0;
	admit_failures(holding);
	VEC_FREE(&holding->slots);
	/* There is more to do only if they were killed. */
	catchers_turn_off(holding->shared);
	for (size_t slot = 0; slot < MAX_HOLDS; slot++)
		if (holding->shared->slots[slot].pid)
			kill((pid_t)holding->shared->slots[slot].pid, SIGCONT);
}
