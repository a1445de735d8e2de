/* A live process as seen through /proc, whatever its namespaces. Ids are those we see. */
#ifndef PROCESS_PROCESS_H
#define PROCESS_PROCESS_H

#include "base/error.h"
#include "binary/mapping.h"

#include <stdint.h>
#include <sys/types.h>

struct module_set;

struct process {
	pid_t pid;
	char comm[16];
	struct module *executable;
	struct mappings mappings;
	struct module_set *modules;
	int proc_fd, memory_fd;
};

/* Reads the mappings and holds their files open in MODULES, which must outlive the process. */
struct process *process_open(pid_t pid, struct module_set *modules, struct cbt_error *error);
void process_close(struct process *process);

/* Catches up with dlopen, dlclose and exec. After an exit it fails and changes nothing. */
int process_refresh(struct process *process, struct cbt_error *error);

/* A number that changes when code is mapped or unmapped, read without taking the mmap lock. */
uint64_t process_code_size(const struct process *process);

const struct mapping *process_mapping_at(const struct process *process, uint64_t address);

/* Returns the number of bytes read, which is short at the first unreadable page. */
size_t process_read(const struct process *process, uint64_t address, void *buffer, size_t size);

bool process_has_shadow_stack(const struct process *process);
bool process_has_seccomp_filter(const struct process *process);

#endif
