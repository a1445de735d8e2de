/* What a thread remembers of the stages that it runs. */
#ifndef BPF_PIPELINES_STATE_H
#define BPF_PIPELINES_STATE_H

#include "common.h"

#define NO_STAMP (~0ULL)

/* What a stage has used since its last call was counted. */
struct own_time {
	__u64 ns, offcpu, blocked, switches;
};

/* A stage's call that is under way. */
struct stage_run {
	__u64 instance;
	struct own_time time;
	__u64 stamp, epoch; /* of an element's buffer */
	__u8 traits;
	__u8 sleep_fact; /* what its sleeps count as; 0 for its own time */
	__u8 is_element;
	__u8 drives; /* the thread is its own: the call runs from one push to the next */
	__u8 only_adds_time;
	__u8 has_one_part; /* no other call adds to its time */
	__u8 is_reordered; /* its buffer follows one that is due later, as a B-frame does */
};

/* What the arguments of one call say. Times are in nanoseconds. */
struct stage_entry {
	__u64 instance, sender;
	__u64 link, stamp, length;
	__u64 epoch; /* it changes when the stream has been paused */
	__u8 traits; /* of an element */
	__u8 fact;
	__u8 follows_hole;
	__u8 may_be_reordered; /* it is encoded, and its stamp is not that of its decoding */
	__u8 ends_input;       /* of a codec */
};

struct pipeline_state {
	struct stage_run run;
	struct stage_entry entry; /* here for want of BPF stack */
	__u64 sender;		  /* the element that pushed last */
	__u64 stacks_paid_until;  /* its findings have used their share of the time until then */
	__u32 frame;		  /* of the run */
	__u32 suspended;	  /* how many calls wait for it to return */
};

#endif
