/*
 * The latest switches, wake-ups and samples of every thread on the machine. The programs only
 * write this circular log, and user space reads it when a call was late.
 */
#ifndef BPF_ABI_SCHED_LOG_H
#define BPF_ABI_SCHED_LOG_H

#include "abi/records.h"

#define LOG_ENTRIES 16384
/* A CPU takes so many entries at once, and gives them up once the log has moved on so far. */
#define LOG_BLOCK 16
#define LOG_BLOCK_LIFE (LOG_ENTRIES / 4)

#define KERNEL_STACKS 1024
#define KERNEL_FRAMES 24

/* What the thread did, and who the other is. */
enum log_kind {
	LOG_GAVE_WAY = 1, /* it is still ready, and the other has its core */
	LOG_SLEPT,	  /* likewise, but asleep */
	LOG_WOKE,	  /* the other; or an interrupt did, in who.irq */
	LOG_RESUMED,	  /* in a syscall, of which this has the detail and the stack */
	LOG_SAMPLED,
	LOG_SAMPLED_IN_KERNEL,
};

struct log_entry {
	__u64 at;
	__u32 thread, other; /* the kernel's own ids; 0 is an idle core */
	struct who who;
	__u32 kernel_stack; /* its serial, or 0 */
	__u32 object;	    /* the syscall's first argument */
	__u16 syscall;	    /* plus one; 0 for none */
	__u16 detail, cpu;
	__u8 kind;
	__u8 effective_priority; /* as in struct who, but with what it inherited */
};

struct kernel_stack {
	__u64 serial;
	__u64 frames[KERNEL_FRAMES]; /* innermost first, and then zeros */
};

#define WAITERS 16

/* A traced thread that is off the CPU. From `due` on, others' stacks may explain a miss. */
struct waiter {
	__u64 due; /* 0 for none */
	__u32 cpu;
};

struct sched_log {
	__u64 taken; /* entries, ever */
	__u32 last_kernel_stack;
	__u32 last_thread_serial; /* no later slot of the waiters is in use */
	struct log_entry entries[LOG_ENTRIES];
	struct kernel_stack kernel_stacks[KERNEL_STACKS];
	struct waiter waiters[WAITERS]; /* for the programs alone */
};

/* The context of name_kernel_code. */
struct kernel_name_request {
	__u64 address;
	char name[96];
};

#endif
