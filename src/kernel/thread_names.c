#include "kernel/thread_names.h"

#include "kernel/kernel.h"

#include <stdio.h>

void kernel_set_name_glob(struct kernel *kernel, size_t index, const char *text)
{
	struct name_globs *globs = &kernel->shared->name_globs;

	snprintf(globs->list[index].text, sizeof(globs->list[index].text), "%s", text);
	STORE(globs->count, index + 1);
}

size_t kernel_spares_wanted(const struct kernel *kernel, size_t glob)
{
	const struct name_glob *entry = &kernel->shared->name_globs.list[glob];

	return SPARES_PER_GLOB - (entry->given - LOAD(entry->taken));
}

void kernel_give_spare(struct kernel *kernel, size_t glob, int callback)
{
	struct name_glob *entry = &kernel->shared->name_globs.list[glob];

	entry->spares[entry->given % SPARES_PER_GLOB] = callback;
	INCREASE(entry->given, 1);
}

void kernel_set_name_owner(struct kernel *kernel, const char *name, pid_t pid, int callback)
{
	const struct name_owner owner = { pid, callback };
	struct thread_name key = { 0 };

	snprintf(key.text, sizeof(key.text), "%s", name);
	bpf_map_update_elem(MAP_FD(kernel, name_owners), &key, &owner, BPF_ANY);
}
