/* What the place of a uprobe means. */
#ifndef BPF_ABI_SITES_H
#define BPF_ABI_SITES_H

#include "abi/settings.h"

enum role {
	ROLE_ENTER,
	ROLE_RETURN,
	ROLE_RETURN_SITE,
	ROLE_BEGIN,
	ROLE_END,
	ROLE_SCOPE_START,
	ROLE_SCOPE_END,
	ROLE_SCOPE_PERIOD,
	ROLE_ALLOC,
	ROLE_LOCK,
	ROLE_LIBRARY_CALL,
	ROLE_MARK,
	ROLE_WATCH_ARGS,
	ROLE_WATCH_STACK,
	ROLE_LINK_PADS,
	ROLE_CHANGE_STATE,
};

enum site_flag {
	SITE_REENTERED = 1,
	SITE_ALSO_RETURNS = 2, /* the entry is a ret */
	SITE_GO = 4,
	SITE_HAS_ARGS = 8,
	SITE_ALSO_ENDS = 16,	/* a span from one call to the next of the same function */
	SITE_MAY_JUMP = 32,	/* an audited function that can jump to another */
	SITE_JUMPS_BACK = 64,	/* no entry, but a jump to the start of an audited function */
	SITE_IF_FLAG_SET = 128, /* a hit counts if one of the tested flags is set, not if none is */
};

#define SITE_ARGS VALUES

enum {
	IN_NOTHING,
	IN_REGISTER,
	IN_MEMORY,
	IN_CONSTANT
};

struct site_arg {
	__s64 value;
	__u16 register_offset;
	__u8 place, size, is_signed;
};

struct site {
	struct site_arg args[SITE_ARGS];
	__u64 idle_hits; /* of an exit: those that closed no call */
	__s32 sp_delta;
	__u32 distance; /* from the function's start or the return address */
	__u32 function_size;
	__u16 callback;
	__u16 tested_flags; /* the processor's, by a branch that is a way out of a stage */
	__u8 role, flags, trap;
	__u8 creates_instance; /* its first argument is the handle of a new plug-in */
	__u8 only_tells;       /* of a hook: a launched thread need not wait there */
};

/* The generation is that of the process for which the probe was made. */
#define SITE_COOKIE(index, generation) ((__u64)(generation) << 32 | (index))

/* Its value is nonzero once the return site is probed. */
struct caller_key {
	__u64 return_address;
	__u32 tgid;
	__u16 generation, callback;
};

/* By the low bits of an address: tells our breakpoints from other bytes of that value. */
struct probed_offsets {
	__u8 taken[4096];
};

#define UNPROBED_PAGES 32

/* Removing a page's last probe unmaps the page. BPF excuses, and clears, one fault on each. */
struct unprobed_pages {
	__u64 pages[UNPROBED_PAGES], mask, next;
};

#endif
