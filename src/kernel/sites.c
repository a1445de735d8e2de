#include "kernel/sites.h"

#include "kernel/kernel.h"

#include <unistd.h>

int kernel_set_site(struct kernel *kernel, uint32_t index, const struct site *site, uint64_t offset,
		    struct cbt_error *error)
{
	struct probed_offsets *probed = &kernel->shared->probed_offsets;

	if (!(kernel->options.settings.roles & 1U << site->role))
		return fail(error, "a bug in cbtrace: probes of role %u were not prepared for",
			    site->role);
	if (bpf_map_update_elem(MAP_FD(kernel, sites), &index, site, BPF_ANY))
		return fail(error, "cannot describe a probe to the kernel: %m");
	probed->taken[offset % ARRAY_LENGTH(probed->taken)] = true;
	return 0;
}

uint64_t kernel_idle_hits(const struct kernel *kernel, uint32_t index)
{
	struct site site;

	return bpf_map_lookup_elem(MAP_FD(kernel, sites), &index, &site) ? 0 : site.idle_hits;
}

int kernel_link_uprobes(struct kernel *kernel, const struct uprobe_batch *batch)
{
	int program = PROGRAM_FD(kernel, on_probe);

	return kernel->options.batched_probes ? link_uprobe_batch(program, batch)
					      : link_uprobe(program, batch, 0);
}

bool kernel_is_closing_links(struct kernel *kernel)
{
	return closer_is_busy(&kernel->closer);
}

void kernel_excuse_fault(struct kernel *kernel, uint64_t address)
{
	struct unprobed_pages *unprobed = &kernel->shared->unprobed;

	unprobed->mask = -(uint64_t)getpagesize();
	for (size_t i = 0; i < UNPROBED_PAGES; i++)
		if (unprobed->pages[i] == (address & unprobed->mask))
			return;
	STORE(unprobed->pages[unprobed->next++ % UNPROBED_PAGES], address & unprobed->mask);
}

void kernel_set_caller(struct kernel *kernel, const struct caller_key *caller, bool probed)
{
	const uint32_t value = probed;

	bpf_map_update_elem(MAP_FD(kernel, callers), caller, &value, BPF_ANY);
	if (!probed)
		INCREASE(kernel->shared->control.caller_serial, 1);
}

void kernel_forget_callers(struct kernel *kernel, uint32_t tgid,
			   bool (*keep)(void *context, const struct caller_key *caller),
			   void *context)
{
	int map = MAP_FD(kernel, callers);
	struct caller_key key, next;
	bool more = !bpf_map_get_next_key(map, NULL, &next);

	while (more) {
		key = next;
		more = !bpf_map_get_next_key(map, &key, &next);
		if (key.tgid == tgid && !keep(context, &key))
			bpf_map_delete_elem(map, &key);
	}
	INCREASE(kernel->shared->control.caller_serial, 1);
}
