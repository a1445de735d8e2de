/* Keeps BPF ready to follow a thread as soon as it takes a name that a thread: spec matches. */
#ifndef SESSION_THREAD_NAMES_H
#define SESSION_THREAD_NAMES_H

#include "abi/thread_names.h"
#include "plan/match.h"
#include "session/services.h"

/* The specs that BPF can match, the closest first. */
struct named_specs {
	struct spec_match *matches[MAX_NAME_GLOBS];
	size_t count;
};

struct named_specs named_specs_of(const struct plan *plan);

void thread_names_begin(const struct services *services);

/* Replaces the spare callbacks that were taken. They need no setting up beyond a period. */
void thread_names_replenish(const struct services *services);

#endif
