/* Everything that we read from a target's file. */
#include "binary/callers.h"
#include "binary/demangle.h"
#include "binary/last_branches.h"
#include "binary/module_private.h"
#include "binary/module_set.h"
#include "binary/sites.h"
#include "binary/symbolise.h"
#include "binary/unwind.h"
#include "binary/usdt.h"

#include <sys/mman.h>
#include <unistd.h>

#define MAX_FUNCTIONS 24

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* libelf loses the sections that it has read if libdw then asks it for the whole file. */
const char *__lsan_default_suppressions(void); /* NOLINT */
const char *__lsan_default_suppressions(void)  /* NOLINT */
{
	return "leak:libelf.so";
}

const char *__lsan_default_options(void); /* NOLINT */
const char *__lsan_default_options(void)  /* NOLINT */
{
	return "print_suppressions=0";
}

/* A stack that returns to the same place again and again. */
static bool read_word(void *context, uint64_t address, uint64_t *word)
{
	*word = address & 16 ? address + 32 : *(uint64_t *)context;
	return true;
}

static void unwind_from(struct module *module, uint64_t address)
{
	static struct unwound_stack stack;
	struct mapping everything = { .end = UINT32_MAX, .module = module };
	const struct mappings mappings = { .items = &everything, .count = 1 };
	uint64_t registers[34];

	for (size_t i = 0; i < ARRAY_LENGTH(registers); i++)
		registers[i] = 1ULL << 40;
	registers[ARCH_NATIVE->pt_regs_pc / 8] = address;
	unwind(&mappings, &(struct stack_copy){ registers, read_word, &address }, &stack);
	if (!stack.frame_count)
		abort();
}

static void explore(struct module *module, uint64_t function)
{
	struct return_addresses implementations;
	struct direct_calls callers;
	struct source_frame frames[4];
	struct last_branches branches;
	struct return_place place;
	struct entry_site entry;
	struct exit_sites exits;
	uint64_t offset;

	if (!sites_find_entry(module, function, ENTRY_OF_WHOLE_CALL, &entry, NULL) &&
	    !module_file_offset(module, entry.address, &offset))
		abort();
	sites_find_exits(module, function, &exits, NULL);
	VEC_EACH(address, &exits.returns) {
		module_symbolise(module, *address, true, frames, ARRAY_LENGTH(frames));
		unwind_from(module, *address);
	}
	VEC_FREE(&exits.returns);
	sites_find_last_branches(module, function, &branches);
	sites_find_callers(module, &function, 1, NULL, &callers);
	VEC_EACH(call, &callers.list) {
		sites_find_return_place(module, call->return_address, SLIDE_PAST_JOINS, &place);
		unwind_from(module, call->return_address);
	}
	VEC_FREE(&callers.list);
	sites_find_implementations(module, function, &implementations);
	VEC_FREE(&implementations.list);
	module_count_inlined(module, function);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct module_set *modules = module_set_new(NULL, 0, false);
	int fd = memfd_create("input", 0);
	const struct symbol *symbols;
	struct module *module;
	size_t count;

	if (!modules || write(fd, data, size) != (ssize_t)size)
		abort();
	module = module_set_add_file(modules, fd, "/nonexistent/input", -1);
	if (module) {
		module_usdt_probes(module, &count);
		module_imports(module, "write");
		module_inlines(module, "mix");
		symbols = module_functions(module, &count);
		for (size_t i = 0; i < count && i < MAX_FUNCTIONS; i++) {
			free(demangle(symbols[i].name, true));
			explore(module, symbols[i].address);
		}
	}
	module_set_free(modules);
	return 0;
}
