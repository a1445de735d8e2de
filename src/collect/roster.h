/* The processes that have been traced, and the threads that have run callbacks. Bounded. */
#ifndef COLLECT_ROSTER_H
#define COLLECT_ROSTER_H

#include "abi/records.h"
#include "base/vec.h"

#include <stdint.h>

struct known_process {
	int pid;
	char comm[17], name[64];
	uint64_t left_at; /* 0 while it is traced */
	bool ran_callbacks;
};

struct known_thread {
	struct who who;
	uint32_t node;	   /* the root that it ran last */
	char affinity[64]; /* empty if unknown */
};

/* A zeroed one is empty. Both lists are in the order of arrival. */
struct roster {
	VEC(struct known_process) processes;
	VEC(struct known_thread) threads;
};

/* Adds a process, or renames one that has not left. PROGRAM is its file's name, or NULL. */
void roster_set_process(struct roster *roster, int pid, const char *comm, const char *program);
void roster_process_left(struct roster *roster, int pid, uint64_t now);
void roster_add_thread(struct roster *roster, const struct thread_record *record);
void roster_free(struct roster *roster);

#endif
