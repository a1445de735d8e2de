/* Gives a recorded call its chain of waits, while the scheduler's log still has it. */
#ifndef COLLECT_CHAIN_CHAINS_H
#define COLLECT_CHAIN_CHAINS_H

#include "collect/chain/walk.h"
#include "collect/stacks.h"

struct builder;

/* Where the log and the kernel's symbols come from. */
struct chain_source {
	const struct sched_log *(*log)(void *context);
	bool (*name_kernel_code)(void *context, struct kernel_name_request *request);
};

/* Its user stacks are ids. The kernel's functions, innermost first, last as long as the chains. */
struct kept_chain {
	struct raw_chain raw;
	const char *kernel_frames[MOST_LINKS][KERNEL_FRAMES];
};

/* Starts zeroed, but for the first two. Without a log, every chain is empty. */
struct chains {
	const struct chain_source *source;
	void *context;
	struct history history;
	struct table kernel_names; /* by address */
};

void chains_free(struct chains *chains);

/* False when out of memory. */
bool chains_follow(struct chains *chains, const struct stacks *stacks,
		   const struct call_record *record, struct kept_chain *chain);
/* The same for any thread. CHAIN starts zeroed. */
bool chains_follow_time(struct chains *chains, const struct stacks *stacks,
			const struct lost_time *lost, struct kept_chain *chain);

/* The log around that time, until the next call of any of these; NULL if there is none. */
const struct history *chains_history(struct chains *chains, uint64_t from, uint64_t to);

void build_chain(struct builder *builder, const struct kept_chain *chain, wait_chain *links);

#endif
