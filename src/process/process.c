#include "process/mappings.h"
#include "process/procfs.h"
#include "process/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int explain(const struct process *process, int cause, struct cbt_error *error)
{
	if (cause == EACCES || cause == EPERM)
		return fail(error,
			    "no permission to inspect process %d; run as root (sudo), or with "
			    "CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
			    process->pid);
	if (cause == ESRCH || cause == ENOENT)
		return fail(error, "process %d has exited", process->pid);
	if (cause == EMFILE)
		return fail(error,
			    "too many open files to hold the libraries of process %d; raise the "
			    "limit with `ulimit -n`",
			    process->pid);
	return fail(error, "cannot inspect process %d: %s", process->pid, strerror(cause));
}

int process_refresh(struct process *process, struct cbt_error *error)
{
	int directory = procfs_open_live(process), cause = 0;
	struct process fresh = *process;
	struct task_stat stat;

	if (directory < 0)
		return explain(process, errno, error);
	/* The old descriptor is tied to the memory that an exec has replaced. */
	fresh.memory_fd = openat(directory, "mem", O_RDONLY | O_CLOEXEC);
	cause = fresh.memory_fd < 0 ? errno : mappings_update(&fresh, directory);
	close(directory);
	if (cause) {
		if (fresh.memory_fd >= 0)
			close(fresh.memory_fd);
		/* The files of a process on its way out belong to root. */
		return explain(process, process_live_tid(process) < 0 ? ESRCH : cause, error);
	}
	if (process->memory_fd >= 0)
		close(process->memory_fd);
	*process = fresh;
	if (procfs_read_stat(process->proc_fd, "stat", &stat))
		memcpy(process->comm, stat.comm, sizeof(process->comm));
	return 0;
}

struct process *process_open(pid_t pid, struct module_set *modules, struct cbt_error *error)
{
	struct process *process = malloc(sizeof(*process));
	struct task_stat stat;
	char path[32];

	if (!process) {
		fail_memory(error);
		return NULL;
	}
	snprintf(path, sizeof(path), "/proc/%d", pid);
	*process = (struct process){ .pid = pid, .modules = modules, .memory_fd = -1 };
	process->proc_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (process->proc_fd < 0)
		explain(process, errno, error);
	else if (procfs_read_stat(process->proc_fd, "stat", &stat) && stat.kernel_thread)
		fail(error, "%d (%s) is a kernel thread; name a program", pid, stat.comm);
	else if (!process_refresh(process, error))
		return process;
	process_close(process);
	return NULL;
}

void process_close(struct process *process)
{
	if (!process)
		return;
	if (process->proc_fd >= 0)
		close(process->proc_fd);
	if (process->memory_fd >= 0)
		close(process->memory_fd);
	VEC_FREE(&process->mappings);
	free(process);
}

size_t process_read(const struct process *process, uint64_t address, void *buffer, size_t size)
{
	ssize_t got = pread(process->memory_fd, buffer, size, (off_t)address);

	return got > 0 ? got : 0;
}

uint64_t process_code_size(const struct process *process)
{
	int directory = procfs_open_live(process);
	char program[32], libraries[32];
	bool known;

	if (directory < 0)
		return 0;
	known = procfs_read_status(directory, "VmExe:", program, sizeof(program)) &&
		procfs_read_status(directory, "VmLib:", libraries, sizeof(libraries));
	close(directory);
	return known ? strtoull(program, NULL, 10) << 32 | strtoull(libraries, NULL, 10) : 0;
}

/* These settings are each thread's own. */
static bool any_thread_has(const struct process *process, const char *key, const char *word)
{
	DIR *list = procfs_open_list(process->proc_fd, "task");
	char text[128];
	bool found = false;

	if (!list)
		return false;
	for (pid_t tid; !found && (tid = procfs_next_id(list));) {
		int fd;

		snprintf(text, sizeof(text), "%d", tid);
		fd = openat(dirfd(list), text, O_PATH | O_CLOEXEC);
		if (fd < 0)
			continue;
		found = procfs_read_status(fd, key, text, sizeof(text)) && strstr(text, word);
		close(fd);
	}
	closedir(list);
	return found;
}

bool process_has_shadow_stack(const struct process *process)
{
	return any_thread_has(process, "x86_Thread_features:", "shstk");
}

bool process_has_seccomp_filter(const struct process *process)
{
	return any_thread_has(process, "Seccomp:", "2") || any_thread_has(process, "Seccomp:", "1");
}
