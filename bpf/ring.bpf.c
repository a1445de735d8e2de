#include "ring.h"

#define NAMESPACE_LEVELS 8

__u32 reader_is_wanted = 0;
__u64 visible_ids[KNOWN_IDS] = { 0 };

GLOBAL int wake_reader(void)
{
	void *nothing = bpf_ringbuf_reserve(&ring, 8, 0);

	reader_is_wanted = false;
	if (nothing)
		bpf_ringbuf_discard(nothing, BPF_RB_FORCE_WAKEUP);
	return 0;
}

GLOBAL __u32 visible_id(__u64 pid_address)
{
	struct pid *pid = (struct pid *)pid_address;
	__u32 deepest = BPF_CORE_READ(pid, level);
	char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);

	for (__u32 level = 1; level <= deepest && level < NAMESPACE_LEVELS; level++) {
		struct upid *id = (struct upid *)(numbers + (__u64)level * sizeof(struct upid));

		if (BPF_CORE_READ(id, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(id, nr);
	}
	return 0;
}
