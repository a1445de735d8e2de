/* What lets BPF follow a thread from the moment it takes a name that a spec matches. */
#ifndef BPF_ABI_THREAD_NAMES_H
#define BPF_ABI_THREAD_NAMES_H

#include "abi/limits.h"

#define MAX_NAME_GLOBS 8
#define SPARES_PER_GLOB 16

struct thread_name {
	char text[16]; /* padded with zeros */
};

/* Each name that matches takes a spare callback, which user space then names and replaces. */
struct name_glob {
	char text[32]; /* only * and ? are special */
	__u32 spares[SPARES_PER_GLOB];
	__u32 given, taken; /* so far */
};

/* The closest spec first. */
struct name_globs {
	__u32 count;
	struct name_glob list[MAX_NAME_GLOBS];
};

/* The callback of a name in one process. In others, user space decides. */
struct name_owner {
	__u32 pid, callback;
};

#endif
