/* The modules of a trace. module.h says which thread may use them. */
#ifndef BINARY_MODULE_SET_H
#define BINARY_MODULE_SET_H

#include "base/meter.h"
#include "binary/module.h"

/* Shared by the processes of a trace: one module per file. */
struct module_set;

/* DEBUG_DIRS, which is copied, is searched by build id and debuglink before the usual places. */
struct module_set *module_set_new(const char *const *debug_dirs, size_t count, bool debuginfod);
void module_set_free(struct module_set *modules);
/* It is told of the owner's downloads, and can end them. */
void module_set_use_meter(struct module_set *modules, struct meter *meter);
size_t module_set_count(const struct module_set *modules);

/* A module known only by build id, to name a capture's frames afterwards; NULL if not found. */
struct module *module_set_find_debug(struct module_set *modules, const char *name,
				     const char *build_id);

/* These take over FD and IMAGE, even on failure. ROOT_FD, or -1, stays the caller's. */
struct module *module_set_add_file(struct module_set *modules, int fd, const char *path,
				   int root_fd);
struct module *module_set_add_vdso(struct module_set *modules, char *image, size_t size);

#endif
