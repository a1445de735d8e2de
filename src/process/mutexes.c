#include "process/mutexes.h"

#include "process/threads.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#define CONTENDED 2
#define LONGEST_CHAIN 8

/* The start of a pthread_mutex_t. */
struct mutex {
	uint32_t lock, count, owner;
};

/* 0 unless TID sleeps on something that looks like a held mutex. */
static pid_t awaited_owner(const struct process *process, pid_t tid)
{
	uint64_t args[3], command;
	bool inherits;
	struct mutex mutex;

	if (process_read_syscall(process, tid, args) != SYS_futex)
		return 0;
	command = (uint32_t)args[1] & FUTEX_CMD_MASK;
	inherits = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
	if (!inherits && ((command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) ||
			  (uint32_t)args[2] != CONTENDED))
		return 0;
	if (process_read(process, args[0], &mutex, sizeof(mutex)) != sizeof(mutex))
		return 0;
	if (inherits)
		return (pid_t)(mutex.lock & FUTEX_TID_MASK);
	return mutex.lock == CONTENDED ? (pid_t)mutex.owner : 0;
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
