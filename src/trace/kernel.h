/* Our programs and maps, loaded. */
#ifndef TRACE_KERNEL_H
#define TRACE_KERNEL_H

#include "base/error.h"

#include <linux/types.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "shared.h"

/* Memory that the programs change while we look. */
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)
#define INCREASE(variable, amount) __atomic_fetch_add(&(variable), amount, __ATOMIC_SEQ_CST)

struct kernel_wishes {
	struct settings settings;
	bool probes, samples, batched_probes;
	void (*log)(void *context, const char *text); /* libbpf's, if CBTRACE_DEBUG is set */
	void *log_context;
};

struct kernel {
	struct cbtrace_bpf *skeleton;
	struct kernel_wishes wishes;
	struct state *state;
	struct node_stats *node_stats; /* both banks */
	struct chunk *chunks;
	struct {
		int processes, threads, choices, spared_threads, sites, callers;
		int tallies[2], steps, branches, ring;
	} maps;
};

struct kernel *kernel_load(const struct kernel_wishes *wishes, struct cbt_error *error);
void kernel_free(struct kernel *kernel);

/* The descriptor of the program with this name; negative if it was not loaded. */
int kernel_program(const struct kernel *kernel, const char *name);

/* How often the kernel has skipped that program, because it was already running on the CPU. */
uint64_t kernel_skipped_runs(const struct kernel *kernel, const char *name);

/* The kernel's own id of a thread that we know as VISIBLE; 0 if there is none. */
uint32_t kernel_global_id(const struct kernel *kernel, pid_t visible);

#endif
