/* What user space tells the programs, which only read it. */
#ifndef BPF_ABI_SETTINGS_H
#define BPF_ABI_SETTINGS_H

#include "abi/stages.h"

/* Fixed before loading, so that the verifier drops the code that they rule out. */
struct settings {
	__u64 skip;
	__u32 pid_namespace; /* its inode, or 0 for the first one */
	__u32 own_pid;
	__u32 roles; /* a bit for each enum role that a site may have */
	__u8 audit_syscalls, audit_faults, whole_thread, events, full_samples;
	__u8 uretprobe, follow_children, holds, sees_syscalls;
	__u8 graphs;
	__u8 has_cycles, has_watch, names_threads, reads_arguments;
	__u8 has_plugins, has_stages;
	__u8 times_syscalls;
	__u8 whole_stacks; /* however long they take */
};

/* How often calls are due, and how long each may take; 0 for none. */
struct pace {
	__u64 period, deadline;
};

/* In the order of a site's arguments. */
enum value {
	VALUE_KEY,
	VALUE_CLIENT,
	VALUE_BYTES,
	VALUE_INSTANCE,
	VALUES
};

enum callback_flag {
	CALLS_TAIL_JUMP = 1,
	CALLS_LEAVE_UNSEEN = 2,
	CALLS_REPORT_CALLERS = 4,
	CALLS_NEED_RETURN_SITE = 8, /* the probes on its ret instructions are off */
	CALLS_HAVE_KEY = 16,
	CALLS_HAVE_CLIENT = 32,
	CALLS_HAVE_BYTES = 64,
	CALLS_HAVE_ROWS = CALLS_HAVE_KEY | CALLS_HAVE_CLIENT | CALLS_HAVE_BYTES,
	CALLS_HAVE_INSTANCE = 128,
	CALLS_RETURN_BYTES = 256,
	CALLS_ARE_SCOPES = 512, /* the instance is the address of a name */
	CALLS_INFER_PERIOD = 1024,
	CALLS_ARE_PLUGINS = 1 << 20,	   /* an instance's address may be used again */
	CALLS_AWAIT_RETURN_SITE = 1 << 21, /* a launched thread may be held for a new one */
	CALLS_HAVE_NO_GAPS = 32768, /* but by a clock of their own: they come when there is work */
};

struct value_type {
	__u8 size, is_signed;
};

struct callback_setup {
	struct pace pace;
	__u32 flags;
	struct stage_setup stage;
	struct value_type types[VALUES];
	__u8 scheme; /* index + 1 */
};

#define MAX_SCHEMES 4
#define SCHEME_KEYS 16

enum {
	KEYS_PAYLOAD,
	KEYS_CLOSING,
	KEYS_TRAILING,
	KEY_LISTS
};

struct scheme {
	__u32 counts[KEY_LISTS], keys[KEY_LISTS][SCHEME_KEYS];
};

#define SYSCALL_NUMBERS 512

enum syscall_class {
	SYSCALL_WAITS = 1,
	SYSCALL_HAS_DESCRIPTOR = 2
};

/* The cookies of the three perf events around a page fault. */
enum fault_moment {
	FAULT_BEGINS,
	FAULT_WAS_MINOR,
	FAULT_WAS_MAJOR
};

/* What the kernel does to run a program, beyond calling it. */
enum trap {
	TRAP_NONE,
	TRAP_EMULATED, /* a uprobe on an instruction that it emulates */
	TRAP_STEPPED,
	TRAPS = 4 /* a power of two */
};

/* These change while the programs run. */
struct control {
	__u32 enabled;
	__u32 session;	     /* counts the times that measuring was turned on */
	__u32 choice_serial; /* changes with any thread's choice */
	__u32 caller_serial; /* from 1; changes once a caller may no longer be probed */
	__u32 watches;	     /* how many processes have their waits reported */
	__u64 enabled_at;
	__u32 trap_ns[TRAPS];
	__u8 syscall_classes[SYSCALL_NUMBERS];
	__u16 syscall_callbacks[2 * SYSCALL_NUMBERS]; /* index + 1; the 32-bit ABI's come second */
	struct scheme schemes[MAX_SCHEMES];
	struct callback_setup callbacks[MAX_CALLBACKS];
};

/* False if only graphs are watched. */
#define TRACES_PROCESSES(settings) ((settings).sees_syscalls || (settings).roles)

#endif
