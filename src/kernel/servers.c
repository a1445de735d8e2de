#include "kernel/servers.h"

#include "kernel/kernel.h"

bool kernel_set_server(struct kernel *kernel, uint32_t tgid, const struct server_entry *entry)
{
	return !bpf_map_update_elem(MAP_FD(kernel, graph_servers), &tgid, entry, BPF_ANY);
}

void kernel_remove_server(struct kernel *kernel, uint32_t tgid)
{
	bpf_map_delete_elem(MAP_FD(kernel, graph_servers), &tgid);
}
