#include "ring.h"

#define NAMESPACE_LEVELS 8

struct stops stops = { 0 };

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

GLOBAL __u32 stop_process(__u32 pid)
{
	__u32 slot;

	if (!control.stops_on_exec)
		return 0;
	slot = ADD(stops.next, 1) % MAX_PROCESSES;
	AT(stops.pids, slot) = pid;
	if (!bpf_send_signal_thread(SIGSTOP))
		return slot + 1;
	/* It runs on, ahead of its probes. */
	AT(stops.pids, slot) = 0;
	count_loss(LOST_PROCESSES);
	return 0;
}
