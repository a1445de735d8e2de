#include "ids.h"

#define NAMESPACE_LEVELS 8
#define ID_BITS 22 /* PID_MAX_LIMIT */
#define ID_MASK ((1 << ID_BITS) - 1)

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

/* A slot has the rest of the tid and both ids in one word, which no other core can tear. */
static __always_inline __u64 tag_of(__u32 tid)
{
	return tid / THREAD_FILTER_SIZE + 1;
}

GLOBAL __u64 recall_ids(__u32 tid)
{
	__u64 known = ONCE(AT(known_ids, tid));

	return known >> 2 * ID_BITS == tag_of(tid)
		       ? (known >> ID_BITS & ID_MASK) << 32 | (known & ID_MASK)
		       : NO_IDS;
}

GLOBAL __u64 remember_ids(__u32 tid, __u64 pid, __u64 visible)
{
	ONCE(AT(known_ids, tid)) = (tag_of(tid) << ID_BITS | pid) << ID_BITS | visible;
	return pid << 32 | visible;
}
