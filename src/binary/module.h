/*
 * An ELF file held open, so that its names outlive the process and the file on disk.
 *
 * Threads. A set and its modules have one owner at a time: the event loop, or whoever holds its
 * lock. Until the set is freed, any thread may meanwhile call module_symbolise, module_name,
 * module_path, module_build_id, module_fd and demangle, and nothing else in this folder.
 * Symbolising has its own handles, caches and lock, so the owner never waits for it.
 *
 * Of the owner's calls, only module_count_inlined and module_inlines load DWARF, and only those and
 * module_functions may ask debuginfod. Unwinding and the search for probe sites do neither.
 */
#ifndef BINARY_MODULE_H
#define BINARY_MODULE_H

#include "base/error.h"
#include "base/vec.h"

#include <stdint.h>

/* All addresses here are as in the ELF file. Symbols and debug data are read on first use. */
struct module;

const char *module_name(const struct module *module);	  /* the file name */
const char *module_path(const struct module *module);	  /* as the target sees it */
const char *module_build_id(const struct module *module); /* hex, or NULL */
int module_fd(const struct module *module);		  /* -1 for the vDSO */
int module_root(const struct module *module);		  /* the directory of its path, or -1 */
bool module_is_go(const struct module *module);
/* 32-bit code, or that of another architecture. */
bool module_is_foreign(const struct module *module);
bool module_imports(struct module *module, const char *symbol);

/*
 * Whether NAME is that of the module's separate debug file, or the path of one that belongs to it.
 * The module takes its symbols from that file if it has found none.
 */
bool module_has_debug_file(struct module *module, const char *name);

/* False if ADDRESS is not in an executable segment. */
bool module_file_offset(const struct module *module, uint64_t address, uint64_t *offset);

/* The INDEXth writable segment, its zeroed part included; false past the last. */
bool module_data_segment(const struct module *module, size_t index, uint64_t *address,
			 uint64_t *size);

struct symbol {
	const char *name; /* as in the file, without a version */
	uint64_t address, size;
	bool global, ifunc;
	bool old_version; /* kept for old programs: name@VERSION, not name@@VERSION */
};

/*
 * Every defined function, aliases and parts such as .cold included, by address. Of the names at
 * one address, the public one is first.
 */
const struct symbol *module_functions(struct module *module, size_t *count);

/* Frees what module_functions returned, names included, and the DWARF that the owner has read. */
void module_forget_functions(struct module *module);

/*
 * How often the debug data shows the function at ADDRESS inlined, in its own compilation unit.
 * No probe sees those calls.
 */
size_t module_count_inlined(struct module *module, uint64_t address);

/* True if the debug data shows a function inlined that has this NAME. Slow: to explain a miss. */
bool module_inlines(struct module *module, const char *name);

/* The bounds of the function around ADDRESS, from symbols or else from .eh_frame. */
bool module_function_bounds(struct module *module, uint64_t address, uint64_t *start,
			    uint64_t *size);

/*
 * For an address that is known to start a function, in a file built without unwind tables: gives
 * it bounds up to its first return or jump. What lies beyond is then a way to leave unseen.
 */
void module_assume_function(struct module *module, uint64_t address);

enum arg_place {
	ARG_NONE,
	ARG_REGISTER,
	ARG_MEMORY,
	ARG_CONSTANT
};

/* Where a value is when a probe fires. */
struct arg_location {
	enum arg_place place;
	uint16_t register_offset; /* in the kernel's struct pt_regs; for ARG_MEMORY, of the base */
	uint8_t size;		  /* 1, 2, 4 or 8 bytes */
	bool is_signed;
	int64_t value; /* the displacement or the constant */
};

/* With ANY_SET, one of the processor's FLAGS must be set; without it, none may be. */
struct flag_test {
	uint16_t flags;
	bool any_set;
};

#endif
