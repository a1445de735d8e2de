/* The test program as its own target. */
#ifndef OWN_PROCESS_H
#define OWN_PROCESS_H

#include "binary/module.h"
#include "binary/module_set.h"
#include "process/process.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static struct module_set *modules;
static struct process *self;

static inline int open_self(void **state)
{
	(void)state;
	modules = module_set_new(NULL, 0, false);
	self = modules ? process_open(getpid(), modules, NULL) : NULL;
	return self ? 0 : -1;
}

static inline int close_self(void **state)
{
	(void)state;
	process_close(self);
	module_set_free(modules);
	return 0;
}

static inline const struct mapping *mapping_of(const void *code)
{
	const struct mapping *mapping = process_mapping_at(self, (uintptr_t)code);

	assert_non_null(mapping);
	return mapping;
}

/* As in the ELF file. */
static inline uint64_t address_of(const void *code)
{
	return (uintptr_t)code - mapping_of(code)->bias;
}

static inline struct module *module_named(const char *prefix)
{
	VEC_EACH(mapping, &self->mappings)
		if (!mapping->gone &&
		    !strncmp(module_name(mapping->module), prefix, strlen(prefix)))
			return mapping->module;
	return NULL;
}

static inline const struct symbol *symbol_named(struct module *module, const char *name)
{
	size_t count;
	const struct symbol *symbols = module_functions(module, &count);

	for (size_t i = 0; i < count; i++)
		if (!strcmp(symbols[i].name, name) && !symbols[i].old_version)
			return &symbols[i];
	fail_msg("no symbol %s", name);
	abort();
}

#endif
