/* Small messages to user space. */
#include "common.h"

static __always_inline void sign(struct note *note)
{
	struct task_struct *task = bpf_get_current_task_btf();

	note->pid = visible_pid(task);
	note->tid = visible_tid(task);
	note->at = bpf_ktime_get_ns();
}

GLOBAL int send_note(struct note *note, enum urgency urgency)
{
	if (!note)
		return -1;
	sign(note);
	return (int)bpf_ringbuf_output(&ring, note, sizeof(*note), wake_flags(urgency));
}

static __always_inline void hold(struct note *note)
{
	__u32 slot = ADD(state.next_held, 1) % MAX_PROCESSES;

	AT(state.held, slot) = note->pid;
	note->held = slot + 1;
	if (!bpf_send_signal_thread(SIGSTOP))
		return;
	/* It runs on, ahead of its probes. */
	AT(state.held, slot) = note->held = 0;
	count_loss(LOST_PROCESSES);
}

GLOBAL int send_note_and_hold(struct note *note)
{
	struct note *sent;

	if (!note)
		return 0;
	/* Reserved first: a process must never be stopped without word to whoever resumes it. */
	sent = bpf_ringbuf_reserve(&ring, sizeof(*sent), 0);
	if (!sent) {
		count_loss(LOST_PROCESSES);
		return 0;
	}
	sign(note);
	if (state.holding)
		hold(note);
	*sent = *note;
	bpf_ringbuf_submit(sent, BPF_RB_FORCE_WAKEUP);
	return 0;
}
