/* Our programs and maps, loaded. */
#ifndef KERNEL_LOAD_H
#define KERNEL_LOAD_H

#include "abi/sites.h"
#include "base/error.h"

#include <stdint.h>

#include <stdbool.h>

struct kernel;

struct load_options {
	struct settings settings;
	bool samples, batched_probes;
	bool shares_cores;			      /* with real-time threads */
	int claim_priority;			      /* see cores_claim */
	void (*log)(void *context, const char *text); /* libbpf's, if CBTRACE_DEBUG is set */
	void *log_context;
};

/* Nothing is attached yet. */
struct kernel *kernel_load(const struct load_options *options, struct cbt_error *error);
/* Waits for the links that are being closed. */
void kernel_free(struct kernel *kernel);

/* For how many nanoseconds at a stretch the load held a core. */
uint64_t kernel_longest_hold(const struct kernel *kernel);
const struct load_options *kernel_options(const struct kernel *kernel);

/* Closes a link without waiting for the kernel. */
void kernel_close_link(struct kernel *kernel, int link);

#endif
