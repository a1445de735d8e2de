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

/* Shared by the processes of a trace: one module per file. */
struct module_set;

/* DEBUG_DIRS, which is copied, is searched by build id and debuglink before the usual places. */
struct module_set *module_set_new(const char *const *debug_dirs, size_t count, bool debuginfod);
void module_set_free(struct module_set *modules);
size_t module_set_count(const struct module_set *modules);

/* A module known only by build id, to name a capture's frames afterwards; NULL if not found. */
struct module *module_set_find_debug(struct module_set *modules, const char *name,
				     const char *build_id);

const char *module_name(const struct module *module);	  /* the file name */
const char *module_path(const struct module *module);	  /* as the target sees it */
const char *module_build_id(const struct module *module); /* hex, or NULL */
int module_fd(const struct module *module);		  /* -1 for the vDSO */
bool module_is_go(const struct module *module);
bool module_imports(struct module *module, const char *symbol);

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

/* What a suffix such as .isra.0 says of a symbol. */
enum symbol_part {
	PART_WHOLE,
	PART_CLONE, /* a specialised copy, whose arguments may differ */
	PART_BODY,  /* what is left of a function whose start was inlined */
	PART_COLD,  /* no function: it is jumped to */
};

/* Also gives the length of NAME without the compiler's suffixes. */
enum symbol_part split_suffix(const char *name, size_t *length);

/*
 * NAME as people write it; free it. NULL when out of memory. Without PARAMETERS, the compiler's
 * suffixes (.cold, .constprop.0) are left out as well.
 */
char *demangle(const char *name, bool parameters);

struct source_frame {
	const char *function; /* demangled, without parameters; NULL if unknown */
	const char *file;
	uint64_t offset; /* of ADDRESS in the function that holds the code */
	uint32_t line;
	bool inlined;
};

/*
 * Names ADDRESS, innermost inlined frame first, and returns how many frames that took: at least 1.
 * RETURNED says that it follows a call. The strings live as long as the module. Cached.
 */
size_t module_symbolise(struct module *module, uint64_t address, bool returned,
			struct source_frame *frames, size_t capacity);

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

#define USDT_MAX_ARGS 12

struct usdt_probe {
	const char *provider, *name;
	uint64_t address;
	uint64_t semaphore_offset; /* in the file; 0 for none */
	struct arg_location args[USDT_MAX_ARGS];
};

const struct usdt_probe *module_usdt_probes(struct module *module, size_t *count);

#endif
