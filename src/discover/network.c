#include "discover/network.h"

#include "process/syscalls.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define FEWEST_WAKEUPS 3

bool serves_network(const struct process *process, const struct thread_waits *thread)
{
	const char *main = syscall_name(thread->main->wait.syscall, false) ?: "";
	uint64_t received = 0, ticks = 0;

	if (!strstr(main, "poll") && !strstr(main, "select") && strncmp(main, "re", 2) != 0)
		return false;
	VEC_EACH(pattern, &thread->patterns) {
		const char *name = syscall_name(pattern->wait.syscall, false) ?: "";
		char path[64], kind[32] = "";

		/* read, recvfrom and their like, of which the object is a descriptor */
		if (strncmp(name, "re", 2) != 0)
			continue;
		snprintf(path, sizeof(path), "/proc/self/fd/%d/fd/%" PRIu64, process->proc_fd,
			 pattern->wait.object);
		/* A connection may be closed by now, but only a socket is received from. */
		if (getxattr(path, "system.sockprotoname", kind, sizeof(kind) - 1) > 0)
			received +=
				strstr(kind, "TCP") || strstr(kind, "UDP") ? pattern->returns : 0;
		else if (readlink(path, kind, sizeof(kind) - 1) < 0)
			received += !strncmp(name, "recv", 4) ? pattern->returns : 0;
		else if (strstr(kind, "timerfd"))
			ticks += pattern->returns;
	}
	return thread->main->wakeups >= FEWEST_WAKEUPS && 2 * received >= thread->main->wakeups &&
	       2 * ticks < thread->main->wakeups;
}
