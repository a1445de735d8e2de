#include "ring.h"

#define NAMESPACE_LEVELS 8

__u32 reader_is_wanted = 0;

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
	static void *ours; /* it lasts as long as we do */
	struct pid *pid = (struct pid *)pid_address;
	__u32 deepest = BPF_CORE_READ(pid, level);
	char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);

	for (__u32 level = 1; level <= deepest && level < NAMESPACE_LEVELS; level++) {
		struct {
			int number;
			struct pid_namespace *ns;
		} id;
		struct pid_namespace *ns;

		bpf_probe_read_kernel(&id, sizeof(id), numbers + level * sizeof(id));
		ns = id.ns;
		if (!ours && BPF_CORE_READ(ns, ns.inum) == settings.pid_namespace)
			ours = ns;
		if (ours && ns == ours)
			return id.number;
	}
	return 0;
}
