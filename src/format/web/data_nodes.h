#ifndef FORMAT_WEB_DATA_NODES_H
#define FORMAT_WEB_DATA_NODES_H

#include "format/web/data.h"

void data_nodes(struct emitter *json, const char *key, const struct cbt_snapshot *snapshot);

#endif
