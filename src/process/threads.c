#include "process/threads.h"

#include "process/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool process_read_thread(const struct process *process, pid_t tid, struct process_thread *thread)
{
	struct task_stat stat;
	char path[32];
	bool alive;
	int fd;

	snprintf(path, sizeof(path), "task/%d", tid);
	fd = openat(process->proc_fd, path, O_PATH | O_CLOEXEC);
	if (fd < 0)
		return false;
	alive = procfs_read_stat(fd, "stat", &stat) && !task_is_dead(&stat);
	if (alive) {
		*thread = (struct process_thread){ .tid = tid,
						   .policy = stat.policy,
						   .priority = stat.priority,
						   .cpu = stat.cpu };
		memcpy(thread->comm, stat.comm, sizeof(thread->comm));
		procfs_read_status(fd, "Cpus_allowed_list:", thread->affinity,
				   sizeof(thread->affinity));
	}
	close(fd);
	return alive;
}

bool process_read_thread_time(const struct process *process, pid_t tid, struct thread_time *time)
{
	char path[48], text[80] = "", *rest;
	bool has_text;
	int fd;

	snprintf(path, sizeof(path), "task/%d/schedstat", tid);
	fd = openat(process->proc_fd, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	has_text = read(fd, text, sizeof(text) - 1) > 0;
	close(fd);
	time->cpu_ns = strtoull(text, &rest, 10);
	time->ready_ns = strtoull(rest, NULL, 10);
	return has_text;
}

static int by_id(const void *left, const void *right)
{
	const struct process_thread *a = left, *b = right;

	return COMPARE(a->tid, b->tid);
}

int process_list_threads(const struct process *process, struct process_threads *threads)
{
	DIR *list = procfs_open_list(process->proc_fd, "task");
	struct process_thread thread, *slot = &thread;

	*threads = (struct process_threads){ 0 };
	if (!list)
		return -1;
	for (pid_t tid; slot && (tid = procfs_next_id(list));) {
		if (!process_read_thread(process, tid, &thread))
			continue;
		slot = VEC_ADD(&threads->list);
		if (slot)
			*slot = thread;
	}
	closedir(list);
	VEC_SORT(&threads->list, by_id);
	return slot ? 0 : -1;
}

long process_read_syscall(const struct process *process, pid_t tid, uint64_t args[3])
{
	char path[48], text[200] = "", *rest;
	bool has_text;
	long number;
	int fd;

	snprintf(path, sizeof(path), "task/%d/syscall", tid);
	fd = openat(process->proc_fd, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	has_text = read(fd, text, sizeof(text) - 1) > 0;
	close(fd);
	number = strtol(text, &rest, 10);
	if (!has_text || rest == text)
		return -1;
	for (int i = 0; i < 3; i++)
		args[i] = strtoull(rest, &rest, 16);
	return number;
}

static bool is_writing(const struct process *process, pid_t tid)
{
	uint64_t args[3];
	long number = process_read_syscall(process, tid, args);

	return number == SYS_write || number == SYS_writev || number == SYS_sendto ||
	       number == SYS_sendmsg;
}

bool process_find_blocked_writer(const struct process *process, struct process_thread *thread)
{
	DIR *list = procfs_open_list(process->proc_fd, "task");
	bool found = false;

	for (pid_t tid; list && !found && (tid = procfs_next_id(list));)
		found = is_writing(process, tid) && process_read_thread(process, tid, thread);
	if (list)
		closedir(list);
	return found;
}

pid_t process_live_tid(const struct process *process)
{
	struct process_thread thread;
	struct task_stat stat;
	char path[32];
	DIR *list;
	pid_t tid;

	/* The process's own stat file adds up all of its threads, which takes longer. */
	snprintf(path, sizeof(path), "task/%d/stat", process->pid);
	if (procfs_read_stat(process->proc_fd, path, &stat) && !task_is_dead(&stat))
		return process->pid;
	list = procfs_open_list(process->proc_fd, "task");
	if (!list)
		return -1;
	do
		tid = procfs_next_id(list);
	while (tid && !process_read_thread(process, tid, &thread));
	closedir(list);
	return tid ? tid : -1;
}

const char *policy_name(int policy)
{
	static const char *const names[] = { "SCHED_OTHER",    "SCHED_FIFO", "SCHED_RR",
					     "SCHED_BATCH",    "SCHED_ISO",  "SCHED_IDLE",
					     "SCHED_DEADLINE", "SCHED_EXT" };

	return (unsigned)policy < ARRAY_LENGTH(names) ? names[policy] : "SCHED_UNKNOWN";
}
