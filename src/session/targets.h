/* The list of traced processes. */
#ifndef SESSION_TARGETS_H
#define SESSION_TARGETS_H

#include "discover/discovery.h"
#include "process/process.h"

/* Which of the probes that the user did not ask for have been taken out. */
enum withdrawn {
	WITHDRAWN_NONE,
	WITHDRAWN_ENTRIES, /* all but those that close calls */
	WITHDRAWN_ALL
};

struct target {
	struct process *process;
	struct discovery *discovery;
	uint32_t tgid, serial, generation; /* as in BPF's process_entry */
	uint32_t thread_changes;	   /* likewise, as last seen */
	uint64_t code_size;
	bool code_changed;
	bool ran_unprobed;   /* it has new code, and was not held for us to probe that */
	bool probes_changed; /* it may want other probes than it has */
	bool exited;
	enum withdrawn withdrawn;
	unsigned ticks, ticks_to_recheck, ticks_since_exit;
};

/* A zeroed one is empty. */
struct targets {
	VEC(struct target *);
};

struct target *targets_add(struct targets *targets, struct plan *plan, struct module_set *modules,
			   pid_t pid, struct cbt_error *error);
/* Takes it off the list and ends its discovery, but leaves the rest to target_free. */
void targets_remove(struct targets *targets, struct target *target);
void target_free(struct target *target);

/* The latest with that id, or NULL. It may have exited a moment ago. */
struct target *targets_find(const struct targets *targets, uint32_t pid);

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define EACH_LIVE_TARGET(target, targets)                                                          \
	for (struct target * target, **slot_ = (targets)->items;                                   \
	     slot_ && slot_ < (targets)->items + (targets)->count && (target = *slot_); slot_++)   \
		if (!target->exited)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
