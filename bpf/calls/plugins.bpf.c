/* A new plug-in instance often gets the address of one that was freed, and is another node. */
#include "calls/calls.h"

MAP(creations, HASH, struct pointer_key, __u64, 16384, BPF_F_NO_PREALLOC);

GLOBAL __u64 find_instance(__u32 pid, __u64 handle)
{
	struct pointer_key key = { .pointer = handle, .pid = pid };
	__u64 *count = bpf_map_lookup_elem(&creations, &key);

	return count ? handle + (*count << INSTANCE_COUNT_SHIFT) : handle;
}

GLOBAL __u64 create_instance(__u32 pid, __u64 handle)
{
	struct pointer_key key = { .pointer = handle, .pid = pid };
	__u64 *count = bpf_map_lookup_elem(&creations, &key), first = 1;

	if (count)
		ADD(*count, 1);
	else if (handle)
		bpf_map_update_elem(&creations, &key, &first, BPF_NOEXIST);
	return find_instance(pid, handle);
}
