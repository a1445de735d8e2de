/* The threads of a launch that wait for their probes. BPF fills a slot, and a catcher empties it.
 */
#ifndef BPF_ABI_HOLDS_H
#define BPF_ABI_HOLDS_H

#include "abi/limits.h"

#define MAX_HOLDS 1024

struct hold {
	__u32 pid; /* 0 while the slot is free; written last */
	__u32 tid, global_tid;
	__u32 catcher; /* the thread that looks after it, or 0 */
	__u32 released;
};

/* How often a thread may still ring for a catcher: nonzero until it has been seized. */
struct rings {
	__u32 global_tid, left;
};

struct holds {
	__u32 on;
	__u32 starting; /* programs that may have found it on, and have yet to fill their slot */
	__u32 next;
	__u32 catchers; /* their process */
	__u32 seen;	/* one has become a stop that a parent could see */
	__u32 outrun;	/* a thread has gone on before its signal was sent */
	struct hold slots[MAX_HOLDS];
	struct rings rings[MAX_HOLDS]; /* by the remainder of the tid */
	/* By its own remainder, a tgid that has no probes, so that its children need none. */
	__u32 without_probes[MAX_PROCESSES];
};

#endif
