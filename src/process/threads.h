/* A process's threads, and how each is scheduled. */
#ifndef PROCESS_THREADS_H
#define PROCESS_THREADS_H

#include "process/process.h"

struct process_thread {
	pid_t tid;
	char comm[16];
	int policy, priority; /* SCHED_*; the real-time priority, or 0 */
	int cpu;	      /* where it last ran */
	char affinity[64];
};

struct process_threads {
	VEC(struct process_thread) list;
};

/* Live threads, by id. Free with VEC_FREE(&threads->list). */
int process_list_threads(const struct process *process, struct process_threads *threads);
bool process_read_thread(const struct process *process, pid_t tid, struct process_thread *thread);

/* Totals since the thread began. */
struct thread_time {
	uint64_t cpu_ns, ready_ns; /* the second is spent waiting for a core */
};

bool process_read_thread_time(const struct process *process, pid_t tid, struct thread_time *time);

/* The syscall in which it sleeps, with its first arguments; -1 if there is none. */
long process_read_syscall(const struct process *process, pid_t tid, uint64_t args[3]);

/* Whether a thread sleeps in a write or a send, as it does when its reader has stopped. */
bool process_find_blocked_writer(const struct process *process, struct process_thread *thread);

/* A thread that is alive: the main one unless it has exited. -1 if there is none. */
pid_t process_live_tid(const struct process *process);

/* "SCHED_FIFO" and so on. */
const char *policy_name(int policy);

#endif
