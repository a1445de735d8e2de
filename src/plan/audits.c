#include "plan/audits.h"

#include "binary/callers.h"
#include "plan/names.h"
#include "plan/unsafe_calls.h"

#include <string.h>

struct audited {
	const char *symbol;
	const char *name; /* if not the symbol */
};

/* Of aliases, the earliest row gives the name. Mangled names match by their start. */
static const struct audited allocators[] = {
	{ "malloc", NULL },
	{ "free", NULL },
	{ "calloc", NULL },
	{ "realloc", NULL },
	{ "reallocarray", NULL },
	{ "posix_memalign", NULL },
	{ "aligned_alloc", NULL },
	{ "memalign", NULL },
	{ "valloc", NULL },
	{ "pvalloc", NULL },
	{ "free_sized", NULL },
	{ "free_aligned_sized", NULL },
	{ "_Znwm", "operator new" },
	{ "_Znam", "operator new[]" },
	{ "_ZdlPv", "operator delete" },
	{ "_ZdaPv", "operator delete[]" },
	/* jemalloc's own interface, and its names when it is built with a prefix */
	{ "mallocx", NULL },
	{ "rallocx", NULL },
	{ "dallocx", NULL },
	{ "sdallocx", NULL },
	{ "je_malloc", "malloc" },
	{ "je_free", "free" },
	{ "je_calloc", "calloc" },
	{ "je_realloc", "realloc" },
	/* tcmalloc's, where they are not aliases of the above */
	{ "tc_malloc", "malloc" },
	{ "tc_free", "free" },
	{ "tc_calloc", "calloc" },
	{ "tc_realloc", "realloc" },
};

static const struct audited locks[] = {
	{ "pthread_mutex_lock", NULL },
	{ "pthread_mutex_timedlock", NULL },
	{ "pthread_mutex_clocklock", NULL },
	{ "pthread_rwlock_rdlock", NULL },
	{ "pthread_rwlock_wrlock", NULL },
	{ "pthread_rwlock_timedrdlock", NULL },
	{ "pthread_rwlock_timedwrlock", NULL },
	{ "pthread_rwlock_clockrdlock", NULL },
	{ "pthread_rwlock_clockwrlock", NULL },
	{ "pthread_cond_wait", NULL },
	{ "pthread_cond_timedwait", NULL },
	{ "pthread_cond_clockwait", NULL },
	{ "pthread_barrier_wait", NULL },
	{ "pthread_spin_lock", NULL },
	{ "sem_wait", NULL },
	{ "sem_timedwait", NULL },
	{ "sem_clockwait", NULL },
};

struct occurrence {
	const struct audited *row;
	const struct symbol *symbol;
};

/* The standard overloads only: placement new and its kind allocate nothing. */
static bool is_standard_overload(const char *parameters)
{
	static const char *const standard[] = {
		"",
		"m",
		"RKSt9nothrow_t",
		"St11align_val_t",
		"mSt11align_val_t",
		"St11align_val_tRKSt9nothrow_t",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(standard); i++)
		if (strcmp(parameters, standard[i]) == 0)
			return true;
	return false;
}

static bool is_audited(const struct audited *row, const char *name)
{
	if (name[0] != row->symbol[0])
		return false;
	if (name[0] != '_')
		return strcmp(name, row->symbol) == 0;
	return strncmp(name, row->symbol, strlen(row->symbol)) == 0 &&
	       is_standard_overload(name + strlen(row->symbol));
}

static int compare_occurrences(const void *left, const void *right)
{
	const struct occurrence *a = left, *b = right;

	return a->row != b->row ? COMPARE(a->row, b->row) : COMPARE(a->symbol, b->symbol);
}

/* Moves the probe of a function that frees to where its argument is intact, to tell a NULL. */
static void watch_for_null(struct probe *probe, uint64_t function)
{
	struct entry_site site;

	if ((strncmp(probe->name, "free", 4) != 0 && !strstr(probe->name, "delete")) ||
	    sites_find_entry(probe->module, function, ENTRY_OF_WHOLE_CALL, &site, NULL))
		return;
	probe->site = site;
	probe->args[0] = sites_argument(probe->module, &site, 0);
}

static void add_probe(struct plan *plan, struct module *module, enum probe_role role,
		      const struct symbol *symbol, const char *name)
{
	struct cbt_error error = { .message = "it is an IFUNC" };
	struct probe probe;

	if (!symbol->ifunc && !probe_at_entry(&probe, role, module, symbol->address, &error)) {
		probe.name = name;
		if (role == PROBE_ALLOC && plan->options->audit_library)
			watch_for_null(&probe, symbol->address);
		if (!strcmp(name, NOISE_FUNCTION) && !sites_is_emulated(module, probe.site.address))
			sites_move_to_canary_check(module, symbol->address, &probe.site);
		if (!plan_add_probe(plan, &probe, &error))
			return;
	}
	plan_note(plan, true, "%s in %s is not audited: %s", name, module_name(module),
		  error.message);
}

/* glibc's free sets up a thread's cache, then jumps to its own start: the program asked once. */
static void add_jumps_back(struct plan *plan, struct module *module, enum probe_role role,
			   const struct occurrence *found)
{
	struct probe probe = { .role = role,
			       .module = module,
			       .callback = NO_CALLBACK,
			       .name = found->row->symbol,
			       .site.jumps_back = true };
	struct return_addresses jumps;

	sites_find_jumps_back(module, found->symbol->address, &jumps);
	VEC_EACH(address, &jumps.list) {
		probe.site.address = *address;
		plan_add_probe(plan, &probe, NULL);
	}
	VEC_FREE(&jumps.list);
}

static void add_probes(struct plan *plan, struct module *module, enum probe_role role,
		       const struct audited *rows, size_t row_count)
{
	VEC(struct occurrence) found = { 0 };
	size_t count;
	const struct symbol *symbols = module_functions(module, &count);

	for (size_t i = 0; i < count; i++)
		for (size_t row = 0; row < row_count; row++) {
			struct occurrence *added;

			if (!is_audited(&rows[row], symbols[i].name))
				continue;
			added = plan_allocated(plan, VEC_ADD(&found));
			if (added)
				*added = (struct occurrence){ &rows[row], &symbols[i] };
		}
	VEC_SORT(&found, compare_occurrences);
	VEC_EACH(occurrence, &found)
		add_probe(plan, module, role, occurrence->symbol,
			  occurrence->row->name ?: occurrence->row->symbol);
	/* Last, since such a jump may be the entry site of another, which must win. */
	VEC_EACH(occurrence, &found)
		add_jumps_back(plan, module, role, occurrence);
	VEC_FREE(&found);
}

struct unsafe_symbol {
	struct unsafe_call call;
	const struct symbol *symbol;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct unsafe_symbol *a = left, *b = right;

	return COMPARE(a->call.rank, b->call.rank) ?: COMPARE(a->symbol, b->symbol);
}

/* Or a program that is linked statically. Before glibc 2.34 it came in several files. */
static bool holds_c_library(struct module *module)
{
	const char *name = module_name(module);

	return !strncmp(name, "libpthread", 10) || !strncmp(name, "libdl-", 6) ||
	       !strncmp(name, "librt-", 6) || find_function(module, "__libc_start_main");
}

static bool only_wraps_noise(struct module *module, const struct unsafe_symbol *unsafe)
{
	return !strcmp(unsafe->call.name, NOISE_WRAPPER) && find_function(module, NOISE_FUNCTION) &&
	       sites_first_callee(module, unsafe->symbol->address) ==
		       find_function(module, NOISE_FUNCTION)->address;
}

static void add_library_probes(struct plan *plan, struct module *module)
{
	VEC(struct unsafe_symbol) found = { 0 };
	bool in_c_library = holds_c_library(module);
	size_t count;
	const struct symbol *symbols = module_functions(module, &count);

	for (size_t i = 0; i < count; i++) {
		struct unsafe_symbol unsafe = { .symbol = &symbols[i] };

		if (unsafe_call_of_symbol(symbols[i].name, in_c_library, &unsafe.call))
			plan->out_of_memory |= !VEC_APPEND(&found, &unsafe, 1);
	}
	VEC_SORT(&found, compare_ranks);
	VEC_EACH(unsafe, &found)
		if (!only_wraps_noise(module, unsafe))
			add_probe(plan, module, PROBE_LIBRARY, unsafe->symbol, unsafe->call.name);
	VEC_FREE(&found);
}

void audits_add_module(struct plan *plan, struct module *module)
{
	const struct cbt_options *options = plan->options;
	const char *name = module_name(module);

	/* glibc's loader has private copies for start-up; musl's loader is its C library. */
	if (strncmp(name, "ld-linux", 8) == 0 || strncmp(name, "ld-2.", 5) == 0)
		return;
	if (options->audit_alloc)
		add_probes(plan, module, PROBE_ALLOC, allocators, ARRAY_LENGTH(allocators));
	if (options->audit_locks)
		add_probes(plan, module, PROBE_LOCK, locks, ARRAY_LENGTH(locks));
	if (options->audit_library)
		add_library_probes(plan, module);
}
