/* The links at which a pipeline is measured. LEADER stands for it. Each gives NULL for none. */
#ifndef COLLECT_PIPELINES_GAUGES_H
#define COLLECT_PIPELINES_GAUGES_H

#include "collect/pipelines/layout.h"

const struct link *link_of_rate(const struct layout *layout, const struct known_stage *leader);
const struct link *link_of_decoded_pictures(const struct layout *layout,
					    const struct known_stage *leader);
const struct link *link_of_sound(const struct layout *layout, const struct known_stage *leader);

#endif
