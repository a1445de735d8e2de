#include "process/cores.h"

#include "process/procfs.h"
#include "process/scheduling.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define TARGET_WEIGHT (1ULL << 20)
#define RESTLESS_WEIGHT (1ULL << 40) /* beside it, we would never run */
#define LOOKS_FOR_REST 50

static bool is_pinned(pid_t tid)
{
	cpu_set_t cores;

	return !sched_getaffinity(tid, sizeof(cores), &cores) && CPU_COUNT(&cores) == 1;
}

/* Watches one that is running until it sleeps, for longer than any period. */
static bool is_restless(int threads, const char *path, struct task_stat *stat)
{
	for (int i = 0; i < LOOKS_FOR_REST && stat->state == 'R'; i++)
		if (usleep(1000) || !procfs_read_stat(threads, path, stat))
			return false;
	return stat->state == 'R';
}

static void list_threads(int proc, pid_t pid, real_time_threads *list)
{
	struct task_stat stat;
	char path[32];
	DIR *threads;

	snprintf(path, sizeof(path), "%d/task", pid);
	threads = procfs_open_list(proc, path);
	if (!threads)
		return;
	for (pid_t tid; (tid = procfs_next_id(threads));) {
		/* Far cheaper than its stat file. */
		int policy = sched_getscheduler(tid) & ~SCHED_RESET_ON_FORK;
		struct real_time_thread thread = { pid, .tid = tid };

		if (policy != SCHED_FIFO && policy != SCHED_RR && policy != SCHED_DEADLINE)
			continue;
		snprintf(path, sizeof(path), "%d/stat", tid);
		/* Every core has the kernel's own. */
		if (!procfs_read_stat(dirfd(threads), path, &stat) || stat.kernel_thread)
			continue;
		thread.is_restless = pid != getpid() && is_restless(dirfd(threads), path, &stat);
		thread.cpu = stat.cpu;
		if (stat.cpu >= 0 && stat.cpu < CPU_SETSIZE && !VEC_APPEND(list, &thread, 1))
			break;
	}
	closedir(threads);
}

real_time_threads list_real_time_threads(void)
{
	DIR *processes = procfs_open_list(AT_FDCWD, "/proc");
	real_time_threads list = { 0 };

	for (pid_t pid; processes && (pid = procfs_next_id(processes));)
		list_threads(dirfd(processes), pid, &list);
	if (processes)
		closedir(processes);
	return list;
}

static cpu_set_t lightest(const cpu_set_t *allowed, const uint64_t weights[CPU_SETSIZE])
{
	uint64_t least = UINT64_MAX;
	cpu_set_t cores = *allowed;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, allowed) && weights[cpu] < least)
			least = weights[cpu];
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (weights[cpu] > least)
			CPU_CLR(cpu, &cores);
	return cores;
}

struct retreat cores_retreat(pid_t target)
{
	uint64_t weights[CPU_SETSIZE] = { 0 };
	struct retreat retreat = { 0 };
	cpu_set_t cores, pinned = { 0 };
	real_time_threads threads;
	bool may_be_followed = false; /* by one that never sleeps, so we must stay free to move */

	if (sched_getaffinity(0, sizeof(retreat.before), &retreat.before))
		return retreat;
	threads = list_real_time_threads();
	VEC_EACH(thread, &threads) {
		weights[thread->cpu] += thread->is_restless	? RESTLESS_WEIGHT
					: thread->pid == target ? TARGET_WEIGHT
								: 1;
		if (is_pinned(thread->tid))
			CPU_SET(thread->cpu, &pinned);
		else
			may_be_followed |= thread->is_restless;
	}
	VEC_FREE(&threads);
	cores = may_be_followed ? retreat.before : lightest(&retreat.before, weights);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		retreat.crowded |= CPU_ISSET(cpu, &cores) && weights[cpu];
	CPU_AND(&pinned, &pinned, &cores);
	retreat.has_pinned = CPU_COUNT(&pinned);
	retreat.moved =
		!CPU_EQUAL(&cores, &retreat.before) && !sched_setaffinity(0, sizeof(cores), &cores);
	return retreat;
}

void cores_return(const struct retreat *retreat)
{
	if (retreat->moved)
		sched_setaffinity(0, sizeof(retreat->before), &retreat->before);
}

/* There nothing waits for a system call, and the timers' own threads have the lowest priority. */
static bool is_preempt_rt(void)
{
	struct utsname system;

	return !uname(&system) && strstr(system.version, "PREEMPT_RT");
}

int cores_claim_priority(const struct retreat *retreat)
{
	const char *preempt = scheduling_now().preempt ?: "";

	return !retreat->has_pinned && (!strcmp(preempt, "none") || !strcmp(preempt, "voluntary"))
		       ? sched_get_priority_max(SCHED_FIFO)
		       : sched_get_priority_min(SCHED_FIFO);
}

struct claim cores_claim(int priority)
{
	struct claim claim = { 0 };
	int cpu = sched_getcpu();
	cpu_set_t here;

	if (cpu < 0 || sched_getscheduler(0) != SCHED_OTHER || is_preempt_rt() ||
	    sched_getaffinity(0, sizeof(claim.pinning.before), &claim.pinning.before))
		return claim;
	CPU_ZERO(&here);
	CPU_SET(cpu, &here);
	claim.pinning.moved = !sched_setaffinity(0, sizeof(here), &here);
	claim.raised = claim.pinning.moved &&
		       !sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority });
	return claim;
}

void cores_release(const struct claim *claim)
{
	if (claim->raised)
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	cores_return(&claim->pinning);
	/* The ordinary threads of this core have waited. */
	sched_yield();
}
