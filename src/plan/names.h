/* Finding functions and modules by the names that people type. */
#ifndef PLAN_NAMES_H
#define PLAN_NAMES_H

#include "binary/demangle.h"
#include "binary/module.h"
#include "process/process.h"

enum symbol_part symbol_part(const struct symbol *symbol);

/* Demangled, without a clone's suffix. Free it; NULL when out of memory. */
char *symbol_title(const struct symbol *symbol, bool parameters);

struct pattern {
	const char *text;
	bool has_wildcards, has_parameters;
	char needle[64]; /* in the mangled name of every match, so the rest need no demangling */
};

enum match {
	MATCH_NONE,
	MATCH_GLOB,
	MATCH_EXACT,
};

void pattern_init(struct pattern *pattern, const char *text);
enum match pattern_match(const struct pattern *pattern, const struct symbol *symbol);

/* The function with exactly this symbol, or NULL. */
const struct symbol *find_function(struct module *module, const char *name);

/* The most public symbol that starts at ADDRESS, or NULL. */
const struct symbol *find_function_at(struct module *module, uint64_t address);

/* LIBRARY is a path, the start of a file name or a glob; NULL matches all. */
bool library_matches(const char *library, const struct process *process, struct module *module);

#endif
