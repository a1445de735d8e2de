#include "kernel/stack_cache.h"

#include "kernel/kernel.h"

bool kernel_write_steps(struct kernel *kernel, uint32_t first, const struct step *steps,
			uint32_t count)
{
	uint32_t *indexes = calloc(count, sizeof(*indexes));
	bool written;

	for (uint32_t i = 0; indexes && i < count; i++)
		indexes[i] = first + i;
	written = indexes &&
		  !bpf_map_update_batch(MAP_FD(kernel, steps), indexes, steps, &count, NULL);
	free(indexes);
	return written;
}

bool kernel_add_branch(struct kernel *kernel, const struct branch_key *key, uint32_t step)
{
	return !bpf_map_update_elem(MAP_FD(kernel, branches), key, &step, BPF_ANY);
}

bool kernel_remove_branch(struct kernel *kernel, const struct branch_key *key)
{
	return !bpf_map_delete_elem(MAP_FD(kernel, branches), key);
}

void kernel_set_large_frame(struct kernel *kernel, const struct large_frame_key *key, uint32_t size)
{
	struct large_frame_filter *filter = &kernel->shared->large_frame_filter;

	if (!key->is_leaf)
		STORE(filter->passes[key->address % sizeof(filter->passes)], 1);
	bpf_map_update_elem(MAP_FD(kernel, large_frames), key, &size, BPF_ANY);
}

void kernel_remove_large_frame(struct kernel *kernel, const struct large_frame_key *key)
{
	bpf_map_delete_elem(MAP_FD(kernel, large_frames), key);
}

uint64_t kernel_take_longest_stack(struct kernel *kernel)
{
	return __atomic_exchange_n(&kernel->shared->counters.longest_stack_ns, 0, __ATOMIC_SEQ_CST);
}

void kernel_start_epoch(struct kernel *kernel, uint32_t tgid)
{
	for (size_t i = 0; i < PROCESS_FILTER_SIZE; i++)
		if (tgid == NONE || tgid % PROCESS_FILTER_SIZE == i)
			INCREASE(kernel->shared->epochs.by_tgid[i], 1);
}
