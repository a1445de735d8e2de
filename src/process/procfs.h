/* Small readers for the files of /proc. */
#ifndef PROCESS_PROCFS_H
#define PROCESS_PROCFS_H

#include "process/process.h"

#include <dirent.h>

struct task_stat {
	char comm[16];
	char state;
	pid_t parent;
	bool kernel_thread;
	int policy, priority, cpu;
};

/* False if the task is gone. */
bool procfs_read_stat(int directory, const char *path, struct task_stat *stat);
bool task_is_dead(const struct task_stat *stat);

/* The value of the line of DIRECTORY/status that starts with KEY, such as "Tgid:". */
bool procfs_read_status(int directory, const char *key, char *value, size_t size);

DIR *procfs_open_list(int directory, const char *path);

/* The next entry that is a number; 0 at the end. */
pid_t procfs_next_id(DIR *list);

/* /proc/TID for a live thread: an exited main thread's own has no memory. -1 if there is none. */
int procfs_open_live(const struct process *process);

/* Cuts off the " (deleted)" that the kernel appends to the name of a file that is gone. */
void procfs_trim_deleted(char *path);

#endif
