/*
 * The parts of the page's data, which is private to the page and bounded so that a browser can
 * open it. Each function writes one item, under KEY.
 */
#ifndef FORMAT_WEB_DATA_H
#define FORMAT_WEB_DATA_H

#include "format/json/emit.h"
#include "model/names.h"

#define DATA_MAX_CALLS 200

/* JSON's null for an unknown stack. */
void data_stack(struct emitter *json, const char *key, const struct stack *stack);

void data_nodes(struct emitter *json, const char *key, const struct cbt_snapshot *snapshot);

/* False when out of memory. */
bool data_findings(struct emitter *json, const char *key, const struct cbt_snapshot *snapshot);

#endif
