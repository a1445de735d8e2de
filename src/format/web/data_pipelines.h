/* The pipelines and their stages, for the page. */
#ifndef FORMAT_WEB_DATA_PIPELINES_H
#define FORMAT_WEB_DATA_PIPELINES_H

#include "format/json/emit.h"
#include "model/snapshot.h"

void data_pipelines(struct emitter *json, const char *key, const struct cbt_snapshot *snapshot);

#endif
