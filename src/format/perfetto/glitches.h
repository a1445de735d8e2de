/* Each graph as a process, with a track for each member, and its glitches as slices there. */
#ifndef FORMAT_PERFETTO_GLITCHES_H
#define FORMAT_PERFETTO_GLITCHES_H

#include "diagnose/verdict.h"
#include "format/json/emit.h"
#include "format/perfetto/slices.h"

void glitches_add_slices(struct slices *slices, const struct cbt_snapshot *snapshot);

/* Of a slice that has a glitch. */
void glitch_write_arguments(struct emitter *json, const struct cbt_snapshot *snapshot,
			    const struct verdict *verdict, const struct slice *slice);

#endif
