/* Follows the targets as they join, map code, exec and leave. */
#ifndef SESSION_FOLLOW_H
#define SESSION_FOLLOW_H

#include "session/fast_exit.h"
#include "session/watcher.h"

/* Starts zeroed, but for the first five. */
struct follower {
	const struct services *services;
	struct targets *targets;
	struct uprobes *uprobes;
	struct fast_exits *fast_exits;
	struct watcher *watcher;

	const struct target *kept; /* not freed when it leaves */
	uint32_t thread_changes;
	bool has_opened; /* files, since the descriptors were last checked */
};

/* Has BPF follow a target that we have added. */
int follow_start(struct follower *follower, struct target *target, struct cbt_error *error);

/* Makes a running process a target during a trace, unless it is one or is gone. */
void follow_process(struct follower *follower, pid_t pid);

/* Also how a launch's children join. */
void follow_code(struct follower *follower, const struct code_record *record);

/* Rereads the mappings if they have changed, and shows new modules to the discovery. */
void follow_catch_up(struct follower *follower, struct target *target);

/* Most failures to read /proc mean that a process is gone. This tells of the other kind. */
void follow_check_descriptors(struct follower *follower);

/* Notices the targets that have exited, and those whose threads have changed. */
void follow_exits(struct follower *follower);

/* After a drain. POLLS_CODE says that BPF may not have seen every mmap. */
void follow_tick(struct follower *follower, bool polls_code);

#endif
