#include "ring.h"

__u32 reader_is_wanted = 0;

GLOBAL int wake_reader(void)
{
	void *nothing = bpf_ringbuf_reserve(&ring, 8, 0);

	reader_is_wanted = false;
	if (nothing)
		bpf_ringbuf_discard(nothing, BPF_RB_FORCE_WAKEUP);
	return 0;
}
