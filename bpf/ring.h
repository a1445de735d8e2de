/* Sending records to user space. */
#ifndef BPF_RING_H
#define BPF_RING_H

#include "ids.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_BYTES);
} ring __weak SEC(".maps");

/* A struct NAME_record from the current thread, to fill in and submit; NULL if the ring is full. */
#define RESERVE(name)                                                                              \
	((struct name##_record *)reserve_record(RECORD_TYPE(name), sizeof(struct name##_record)))

/* Waking user space takes an interrupt, which costs tens of microseconds in a virtual machine. */
enum urgency {
	WHEN_CONVENIENT,
	WHEN_HARMLESS, /* at the next switch, on any core, that delays no call */
	AT_ONCE
};

extern __u32 reader_is_wanted;

int wake_reader(void);

static __always_inline void *reserve_record(enum record_type type, __u64 size)
{
	struct record_header *header = bpf_ringbuf_reserve(&ring, size, 0);
	struct task_struct *task = bpf_get_current_task_btf();

	if (!header)
		return NULL;
	header->type = type;
	header->stop = 0;
	header->pid = visible_pid(task);
	header->tid = visible_tid(task);
	header->at = bpf_ktime_get_ns();
	return header;
}

static __always_inline void submit(struct record_header *header, enum urgency urgency)
{
	bool wakes =
		urgency == AT_ONCE || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > RING_BYTES / 4;

	bpf_ringbuf_submit(header, wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
	if (urgency == WHEN_HARMLESS)
		reader_is_wanted = true;
}

#endif
