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

/* False when out of memory. */
bool watcher_begin(struct watcher *watcher, const struct target *target);
/* Empty once it has ended, as it does at an exec. */
const struct watch *watcher_so_far(const struct watcher *watcher, const struct target *target);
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
