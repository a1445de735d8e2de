/* The page's data, which is private to the page and bounded so that a browser can open it. */
#ifndef FORMAT_WEB_DATA_H
#define FORMAT_WEB_DATA_H

#include "format/json/emit.h"
#include "model/names.h"

#define DATA_MAX_CALLS 200

/* JSON's null for an unknown stack. */
void data_stack(struct emitter *json, const char *key, const struct stack *stack);

/* The item "chain", without the stacks that are the call's own or its culprit's. */
void data_chain(struct emitter *json, const struct cbt_snapshot *snapshot, const struct call *call);

/* What the page's script draws, as JSON that is safe in a <script>. False when out of memory. */
bool page_data_write(const struct cbt_snapshot *snapshot, FILE *out);

#endif
