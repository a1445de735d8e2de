/* A few instructions of our own, to time probes on. Each may be probed once. */
#ifndef KERNEL_OWN_CODE_H
#define KERNEL_OWN_CODE_H

#include "kernel/load.h"
#include "process/process.h"

struct own_caller {
	uint64_t syscall; /* for own_syscall to make, with three zeros as arguments */
	uint64_t sp;	  /* at that syscall */
};

typedef void own_code(struct own_caller *caller);

#pragma GCC visibility push(hidden)
/* The kernel emulates all of these but own_slow_exit. Each exit is a label in its call. */
own_code own_quick_call, own_quick_exit, own_slow_call, own_slow_exit;
own_code own_plain_call, own_audited_call;
own_code own_syscall, own_syscall_return;
#pragma GCC visibility pop

/* Runs on_probe at PLACE, in this process, as the given site. Returns the link, or -1. */
int own_code_probe(struct kernel *kernel, const struct process *self, own_code *place,
		   bool on_return, uint32_t site);

#endif
