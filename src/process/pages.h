/* Which pages of a process are in memory. */
#ifndef PROCESS_PAGES_H
#define PROCESS_PAGES_H

#include "process/process.h"

/* A descriptor to close, or -1. */
int process_open_pages(const struct process *process);

/*
 * Where the run of resident, or of absent, pages that begins at START ends: by END, and a resident
 * one within MOST_RESIDENT bytes. Pages that cannot be asked about are absent.
 */
uint64_t pages_find_run(int pages, uint64_t start, uint64_t end, uint64_t most_resident,
			bool *resident);

#endif
