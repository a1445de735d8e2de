#include "ids.h"

#define NAMESPACE_LEVELS 8

__u64 known_ids[THREAD_FILTER_SIZE] = { 0 };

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

GLOBAL __u64 remember_ids(__u32 tid, __u64 pid, __u64 visible)
{
	ONCE(AT(known_ids, tid)) = (tag_of(tid) << ID_BITS | pid) << ID_BITS | visible;
	return pid << 32 | visible;
}
