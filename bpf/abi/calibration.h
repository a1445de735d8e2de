/* User space times the programs on a thread of its own, which poses as a traced one. */
#ifndef BPF_ABI_CALIBRATION_H
#define BPF_ABI_CALIBRATION_H

#include "abi/processes.h"

#define OWN_CALLBACK 0xfffe
#define OWN_NODE (MAX_NODES - 1) /* no report shows it */

enum pose {
	POSE_NOTHING,
	POSE_BETWEEN_CALLS,
	POSE_IN_A_CALL,
	POSE_IN_CYCLES,
};

struct pose_request {
	struct wait_key wait; /* between two cycles */
	__u32 pose;
	__u32 tgid; /* the answer */
};

#define TYPICAL_FRAMES 16

/* What the programs add to each thing, in nanoseconds. */
struct costs {
	__u64 call, uretprobe_call, audited_call; /* with probes that the kernel emulates */
	__u64 step;				  /* more for each that it does not */
	__u64 cycle, syscall, fault;
	__u64 stack; /* more for a finding with TYPICAL_FRAMES */
	__u64 bare_syscall, bare_fault;
	__u8 calibrated;
};

#endif
