#include "process/mutexes.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CONTENDED 2
#define LONGEST_CHAIN 8

/* The start of a pthread_mutex_t. */
struct mutex {
	uint32_t lock, count, owner;
};

/* 0 unless TID sleeps on something that looks like a held mutex. */
static pid_t awaited_owner(const struct process *process, pid_t tid)
{
	char path[48], text[200] = "", *rest;
	uint64_t address, command, expected;
	struct mutex mutex;
	bool has_text;
	int fd;

	snprintf(path, sizeof(path), "task/%d/syscall", tid);
	fd = openat(process->proc_fd, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	has_text = read(fd, text, sizeof(text) - 1) > 0;
	close(fd);
	if (!has_text || strtol(text, &rest, 10) != SYS_futex)
		return 0;
	address = strtoull(rest, &rest, 16);
	command = (uint32_t)strtoull(rest, &rest, 16) & FUTEX_CMD_MASK;
	expected = (uint32_t)strtoull(rest, NULL, 16);
	if (process_read(process, address, &mutex, sizeof(mutex)) != sizeof(mutex))
		return 0;
	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2)
		return (pid_t)(mutex.lock & FUTEX_TID_MASK);
	if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
		return 0;
	return expected == CONTENDED && mutex.lock == CONTENDED ? (pid_t)mutex.owner : 0;
}

bool process_find_mutex_holder(const struct process *process, pid_t tid,
			       struct process_thread *holder)
{
	pid_t owner = awaited_owner(process, tid);
	struct process_thread thread;
	bool found = false;

	for (int i = 0; i < LONGEST_CHAIN && owner > 0; i++) {
		/* A deadlock leads back to TID. */
		if ((found && owner == tid) || !process_read_thread(process, owner, &thread))
			break;
		*holder = thread;
		found = true;
		owner = awaited_owner(process, owner);
	}
	return found;
}
