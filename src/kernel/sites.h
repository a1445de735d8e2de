/* What the programs know of probed places and of callers, and placing the uprobes. */
#ifndef KERNEL_SITES_H
#define KERNEL_SITES_H

#include "kernel/links.h"
#include "kernel/load.h"

#ifdef __x86_64__
#define URETPROBE_SP_DELTA (-8) /* its ret has popped the return address */
#else
#define URETPROBE_SP_DELTA 0
#endif

/* Fails for a role that the programs were loaded without. */
int kernel_set_site(struct kernel *kernel, uint32_t index, const struct site *site, uint64_t offset,
		    struct cbt_error *error);
uint64_t kernel_idle_hits(const struct kernel *kernel, uint32_t index);

/* Without batched_probes, BATCH has one probe. Returns the link, or -1 and sets errno. */
int kernel_link_uprobes(struct kernel *kernel, const struct uprobe_batch *batch);

/* Whether the probes of a link that was closed may still be in place. */
bool kernel_is_closing_links(struct kernel *kernel);

/* The next fault on the page around ADDRESS is our doing. */
void kernel_excuse_fault(struct kernel *kernel, uint64_t address);

void kernel_set_caller(struct kernel *kernel, const struct caller_key *caller, bool probed);

/* Has BPF report again each caller in process TGID, except those that KEEP is true of. */
void kernel_forget_callers(struct kernel *kernel, uint32_t tgid,
			   bool (*keep)(void *context, const struct caller_key *caller),
			   void *context);

#endif
