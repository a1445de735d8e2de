/* Short looks at what a process's threads wait in, from which its discovery finds the periodic
 * ones. */
#ifndef SESSION_WATCHER_H
#define SESSION_WATCHER_H

#include "session/services.h"
#include "session/targets.h"

#define WATCH_STEP_NS (300 * MILLISECOND) /* a watch is judged this often */

/* Starts zeroed, but for the first two. */
struct watcher {
	const struct services *services;
	struct targets *targets;

	struct table processes; /* by target */
};

void watcher_free(struct watcher *watcher);

/* Returns the watch as it grows, which lasts until it is judged; NULL when out of memory. */
struct watch *watcher_begin(struct watcher *watcher, const struct target *target);
bool watcher_is_watching(const struct watcher *watcher, const struct target *target);
void watcher_add_wait(struct watcher *watcher, const struct wait_record *record);

/* Shows the discovery the watch so far, and ends it unless a longer one could help. */
int watcher_judge(struct watcher *watcher, struct target *target, struct cbt_error *error);

/* Begins and judges each target's watches as they are due. */
void watcher_tick(struct watcher *watcher);
void watcher_note_thread_change(struct watcher *watcher, const struct target *target);

/* The target has left, or runs another program. */
void watcher_forget(struct watcher *watcher, const struct target *target);

#endif
