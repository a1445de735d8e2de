#include "collect/roster.h"

#include <stdio.h>
#include <string.h>

#define MOST_PROCESSES ((size_t)MAX_PROCESSES)

/* The latest with that id. */
static struct known_process *find_process(const struct roster *roster, int pid)
{
	for (size_t i = roster->processes.count; i--;)
		if (roster->processes.items[i].pid == pid)
			return &roster->processes.items[i];
	return NULL;
}

/* Forgets the earliest that has left, if possible one that ran no callback; never the first. */
static void make_room(struct roster *roster)
{
	const struct known_process *chosen = NULL;

	VEC_EACH(process, &roster->processes)
		if (process != roster->processes.items && process->left_at &&
		    (!chosen || process->ran_callbacks < chosen->ran_callbacks))
			chosen = process;
	VEC_KEEP(process, &roster->processes, process != chosen);
}

static struct known_process *add_process(struct roster *roster, int pid)
{
	struct known_process *process;

	if (roster->processes.count >= MOST_PROCESSES)
		make_room(roster);
	process = VEC_ADD(&roster->processes);
	if (process)
		process->pid = pid;
	return process;
}

static void name_process(struct known_process *process, const char *comm, const char *program)
{
	/* The kernel cuts a comm short. A program that was run by another name goes by that. */
	bool was_cut = program && strlen(comm) == 15 && !strncmp(program, comm, 15);

	snprintf(process->comm, sizeof(process->comm), "%.16s", comm);
	snprintf(process->name, sizeof(process->name), "%s", was_cut ? program : process->comm);
}

void roster_set_process(struct roster *roster, int pid, const char *comm, const char *program)
{
	struct known_process *process = find_process(roster, pid);

	if (!process || process->left_at)
		process = add_process(roster, pid);
	if (process)
		name_process(process, comm, program);
}

void roster_process_left(struct roster *roster, int pid, uint64_t now)
{
	struct known_process *process = find_process(roster, pid);

	if (process && !process->left_at)
		process->left_at = now;
}

/* One that was gone before we could look at it is known only by its thread. */
static void note_callbacks_of(struct roster *roster, const struct thread_record *record)
{
	struct known_process *process = find_process(roster, (int)record->who.pid);
	char comm[sizeof(record->who.comm) + 1] = "";

	if (!process) {
		process = add_process(roster, (int)record->who.pid);
		if (!process)
			return;
		memcpy(comm, record->who.comm, sizeof(record->who.comm));
		name_process(process, comm, NULL);
		process->left_at = record->header.at;
	}
	process->ran_callbacks = true;
}

void roster_add_thread(struct roster *roster, const struct thread_record *record)
{
	struct known_thread *thread = NULL;

	note_callbacks_of(roster, record);
	VEC_EACH(known, &roster->threads)
		if (known->who.tid == record->who.tid)
			thread = known;
	if (!thread && roster->threads.count == MAX_THREADS)
		VEC_KEEP(known, &roster->threads, known != roster->threads.items);
	if (!thread)
		thread = VEC_ADD(&roster->threads);
	if (thread)
		*thread = (struct known_thread){ .who = record->who, .node = record->node };
}

void roster_free(struct roster *roster)
{
	VEC_FREE(&roster->processes);
	VEC_FREE(&roster->threads);
}
