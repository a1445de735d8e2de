/* Who stopped a process, or killed a traced one. */
#include "sched/incidents.h"

#include <bpf/bpf_tracing.h>

#define SIGNALLED_PROCESSES 2048
#define STOPPING (1U << SIGSTOP | 1U << SIGTSTP | 1U << SIGTTIN | 1U << SIGTTOU)
/* The others that end a process, such as SIGTERM, only ask it to. */
#define KILLING                                                                                    \
	(1U << SIGKILL | 1U << SIGXCPU | 1U << SIGILL | 1U << SIGABRT | 1U << SIGBUS |             \
	 1U << SIGFPE | 1U << SIGSEGV | 1U << SIGSYS)

/* The latest such signal to a process. */
struct sending {
	__u64 at, limit;
	__u32 signal, type;
	struct who sender;
};

/* By tgid. Any process on the machine may be stopped, so they cannot share slots. */
MAP(stops, LRU_HASH, __u32, struct sending, SIGNALLED_PROCESSES, 0);
MAP(kills, LRU_HASH, __u32, struct sending, SIGNALLED_PROCESSES, 0);

/* The kernel sends these in the name of the thread that went over the limit, and logs nothing. */
static __always_inline void look_at_limits(struct sending *sending, struct task_struct *task)
{
	struct rlimit *rttime = &task->signal->rlim[RLIMIT_RTTIME];
	struct rlimit *cpu = &task->signal->rlim[RLIMIT_CPU];
	bool hard = sending->signal == SIGKILL;

	/* A limit of zero is reached before the first tick is counted. */
	if ((task->rt.timeout || !rttime->rlim_cur) && is_real_time_policy(task->policy) &&
	    rttime->rlim_cur != RLIM_INFINITY) {
		sending->type = SAW_RTTIME_LIMIT;
		sending->limit = (hard ? rttime->rlim_max : rttime->rlim_cur) * 1000;
	} else if (cpu->rlim_cur != RLIM_INFINITY) {
		sending->type = SAW_CPU_LIMIT;
		sending->limit = (hard ? cpu->rlim_max : cpu->rlim_cur) * 1000000000;
	}
}

SEC("tp_btf/signal_generate")
int BPF_PROG(on_signal, int signal, void *info, struct task_struct *task, int group, int result)
{
	__u32 tgid = task->tgid, bit = (__u32)signal < 32 ? 1U << signal : 0;
	struct sending sending = { .signal = signal, .type = SAW_KILL };
	struct task_struct *sender;

	if (!(bit & (STOPPING | KILLING)) || result != TRACE_SIGNAL_DELIVERED ||
	    !(bit & STOPPING || traced_process(tgid)))
		return 0;
	sender = bpf_get_current_task_btf();
	sending.at = bpf_ktime_get_ns();
	identify(&sending.sender, sender);
	if ((long)info == SEND_SIG_PRIV && sender->tgid == (int)tgid &&
	    (signal == SIGKILL || signal == SIGXCPU))
		look_at_limits(&sending, sender);
	if (bit & STOPPING)
		bpf_map_update_elem(&stops, &tgid, &sending, BPF_ANY);
	else
		bpf_map_update_elem(&kills, &tgid, &sending, BPF_ANY);
	return 0;
}

/* The current thread is ending the stop, and stands for whoever began it if that was not seen. */
GLOBAL int send_stop(__u64 ids, __u32 tgid, enum incident_type type, __u64 since, __u64 now)
{
	struct incident_record *record;
	struct sending *sending;

	record = begin_incident(type, since, now);
	if (!record)
		return 0;
	record->header.pid = ids >> 32;
	record->header.tid = ids;
	sending = bpf_map_lookup_elem(&stops, &tgid);
	if (type == SAW_STOP && sending) {
		record->incident.by = sending->sender;
		record->incident.signal = sending->signal;
	} else {
		identify(&record->incident.by, bpf_get_current_task_btf());
	}
	submit(&record->header, WHEN_CONVENIENT);
	return 0;
}

GLOBAL int send_bystanders_stop(__u64 ids, __u32 tgid, __u64 now)
{
	struct sending *sending = bpf_map_lookup_elem(&stops, &tgid);
	struct incident_record *record;

	if (!sending || sending->at + NOTABLE_NS > now)
		return 0;
	/* A hold is a SIGSTOP too. */
	if (settings.holds && sending->signal == SIGSTOP &&
	    (sending->sender.pid == ids >> 32 || sending->sender.in_kernel))
		return 0;
	record = begin_incident(SAW_STOP, sending->at, now);
	if (!record)
		return 0;
	record->header.pid = ids >> 32;
	record->header.tid = ids;
	record->incident.by = sending->sender;
	record->incident.signal = sending->signal;
	record->incident.of_bystander = true;
	submit(&record->header, WHEN_CONVENIENT);
	return 0;
}

GLOBAL int note_process_end(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 tgid = task->tgid, signal = task->signal->group_exit_code & EXIT_SIGNAL_MASK;
	struct sending *found = bpf_map_lookup_elem(&kills, &tgid), sending;
	__u64 now = bpf_ktime_get_ns();
	struct incident_record *record;

	if (!found)
		return 0;
	sending = *found;
	/* Of its threads, only the first to come here can delete it. */
	if (bpf_map_delete_elem(&kills, &tgid) || sending.signal != signal || !control.enabled)
		return 0;
	record = begin_incident(task->signal->oom_mm ? SAW_OUT_OF_MEMORY : sending.type, now, now);
	if (!record)
		return 0;
	record->incident.by = sending.sender;
	record->incident.signal = signal;
	record->incident.limit = sending.limit;
	submit(&record->header, WHEN_CONVENIENT);
	return 0;
}
