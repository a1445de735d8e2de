/* Turns a recording into a snapshot. */
#ifndef COLLECT_BUILD_H
#define COLLECT_BUILD_H

#include "base/error.h"
#include "collect/recording.h"

struct cbt_snapshot *build_snapshot(const struct recording *recording, struct cbt_error *error);

#endif
