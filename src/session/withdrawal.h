/* Takes the probes that the user did not ask for out of a process in which one has stalled a
 * thread. */
#ifndef SESSION_WITHDRAWAL_H
#define SESSION_WITHDRAWAL_H

#include "session/uprobes.h"

/* Those that open calls go at once. */
void withdrawal_begin(struct uprobes *uprobes, struct target *target,
		      const struct trap_stall_record *stall);

/* Those that close calls go once no call needs them, so that none is left to look abandoned. */
void withdrawal_tick(struct uprobes *uprobes);

#endif
