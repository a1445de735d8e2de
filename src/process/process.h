/* A live process as seen through /proc, whatever its namespaces. Ids are those we see. */
#ifndef PROCESS_PROCESS_H
#define PROCESS_PROCESS_H

#include "base/error.h"
#include "binary/mapping.h"

#include <stdint.h>
#include <sys/types.h>

struct module_set;
struct symbol;

struct process {
	pid_t pid;
	char comm[16];
	struct module *executable;
	struct mappings mappings;
	struct module_set *modules;
	int proc_fd, memory_fd;
};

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

/* The one process with this id or name, ourselves and our ancestors aside; otherwise -1. */
pid_t process_find(const char *pid_or_name, struct cbt_error *error);

/* Reads the mappings and holds their files open in MODULES, which must outlive the process. */
struct process *process_open(pid_t pid, struct module_set *modules, struct cbt_error *error);
void process_close(struct process *process);

/* Catches up with dlopen, dlclose and exec. After an exit it fails and changes nothing. */
int process_refresh(struct process *process, struct cbt_error *error);

/* A number that changes when code is mapped or unmapped, read without taking the mmap lock. */
uint64_t process_code_size(const struct process *process);

const struct mapping *process_mapping_at(const struct process *process, uint64_t address);

/* Live threads, by id. Free with VEC_FREE(&threads->list). */
int process_list_threads(const struct process *process, struct process_threads *threads);
bool process_read_thread(const struct process *process, pid_t tid, struct process_thread *thread);

/* A thread that is alive: the main one unless it has exited. -1 if there is none. */
pid_t process_live_tid(const struct process *process);

/* Returns the number of bytes read, which is short at the first unreadable page. */
size_t process_read(const struct process *process, uint64_t address, void *buffer, size_t size);

/*
 * The implementation that the dynamic linker chose for the IFUNC symbol of MODULE, read from a
 * relocated slot. False if nothing is bound to it yet; see sites_find_implementations.
 */
bool process_resolve_ifunc(const struct process *process, struct module *module,
			   const struct symbol *symbol, uint64_t *address);

bool process_has_shadow_stack(const struct process *process);
bool process_has_seccomp_filter(const struct process *process);

/* "SCHED_FIFO" and so on. */
const char *policy_name(int policy);

#endif
