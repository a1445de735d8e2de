/* Small messages to user space. */
#include "common.h"

static __always_inline void sign(struct note *note)
{
	struct task_struct *task = bpf_get_current_task_btf();

	note->pid = visible_pid(task);
	note->tid = visible_tid(task);
	note->at = bpf_ktime_get_ns();
}

__noinline int send_note(struct note *note, enum urgency urgency)
{
	if (!note)
		return -1;
	sign(note);
	return (int)bpf_ringbuf_output(&ring, note, sizeof(*note), wake_flags(urgency));
}

__noinline int send_note_and_hold(struct note *note)
{
	struct note *sent;

	if (!note)
		return -1;
	/* Reserved first: a process must never be stopped without word to whoever resumes it. */
	sent = bpf_ringbuf_reserve(&ring, sizeof(*sent), 0);
	if (!sent)
		return -1;
	sign(note);
	if (state.holding) {
		AT(state.held, ADD(state.next_held, 1)) = note->pid;
		note->held = !bpf_send_signal_thread(SIGSTOP);
	}
	*sent = *note;
	bpf_ringbuf_submit(sent, BPF_RB_FORCE_WAKEUP);
	return 0;
}
