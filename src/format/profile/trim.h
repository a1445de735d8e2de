/*
 * Stacks reach down to the thread's start, but only the frames inside a callback belong under it.
 * A function's own frame marks the place. A cycle, a span, a scope, or a function that left by a
 * tail call has none: there we cut the frames that the stack shares with one seen further out in
 * the tree, since they were there without this callback.
 */
#ifndef FORMAT_PROFILE_TRIM_H
#define FORMAT_PROFILE_TRIM_H

#include "format/profile/profile.h"

/* A step of profile_build. False when out of memory. */
bool profile_trim(struct profile *profile);

#endif
