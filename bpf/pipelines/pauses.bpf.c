/* A GStreamer element that is not playing holds its threads up, and is no slower for that. */
#include "ids.h"
#include "pipelines/pipelines.h"

#define ELEMENT_STATE 128
#define STATE_PLAYING 4
#define STATE_BITS 3 /* a transition is the present state, and then the next */

/* When each element ceased to play, by its address and its visible pid. */
MAP(pauses, LRU_HASH, struct pointer_key, __u64, MAX_STAGES, 0);

GLOBAL int follow_state(__u64 element, __u32 transition)
{
	struct pointer_key key = { .pointer = element,
				   .pid = visible_pid(bpf_get_current_task_btf()) };
	__u64 now = bpf_ktime_get_ns();

	if (transition % (1 << STATE_BITS) == STATE_PLAYING)
		bpf_map_delete_elem(&pauses, &key);
	else if (transition >> STATE_BITS == STATE_PLAYING)
		bpf_map_update_elem(&pauses, &key, &now, BPF_ANY);
	return 0;
}

GLOBAL __u64 paused_since(struct thread *thread)
{
	struct pointer_key key = { 0 };
	__u64 *since;

	if (!thread)
		return 0;
	key.pointer = STAGE_OBJECT(thread->pipeline.run.instance);
	key.pid = thread->pid;
	since = bpf_map_lookup_elem(&pauses, &key);
	return since ? *since : 0;
}

/* Since its buffer came. A sink holds one for as long as the pipeline is not playing. */
GLOBAL int was_sink_paused(const struct stage_run *run)
{
	return run && run->traits & STAGE_IS_SINK &&
	       ((__u32)user_word(STAGE_OBJECT(run->instance) + ELEMENT_STATE) != STATE_PLAYING ||
		user_word(STAGE_OBJECT(run->instance) + ELEMENT_BASE_TIME) != run->epoch);
}
