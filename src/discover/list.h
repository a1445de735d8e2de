/* `cbtrace list`: what can be traced, spelled as -c takes it. */
#ifndef DISCOVER_LIST_H
#define DISCOVER_LIST_H

#include "discover/watch.h"
#include "process/process.h"

/* WATCH is NULL without the privilege to take one. */
int discovery_list(const struct process *process, const struct watch *watch, const char *glob,
		   FILE *out, struct cbt_error *error);

/* The same for a file that is not running, with its plug-ins in place of threads. */
int discovery_list_file(struct module *file, const char *glob, FILE *out, struct cbt_error *error);

#endif
