/*
 * Shares out each node's time: first to its children, then to its findings, then to its samples.
 * The rest is its self time. Claims can exceed what there is (a child of a call that never ended, a
 * fault inside a syscall, the luck of sampling), and then they shrink in proportion.
 */
#ifndef FORMAT_PROFILE_WEIGH_H
#define FORMAT_PROFILE_WEIGH_H

#include "format/profile/profile.h"

/* A step of profile_build. False when out of memory. */
bool profile_weigh(struct profile *profile);

#endif
