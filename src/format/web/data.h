/*
 * The parts of the page's data, which is private to the page and bounded so that a browser can
 * open it. Each function returns a new reference, or NULL when out of memory, and takes NULL too.
 */
#ifndef FORMAT_WEB_DATA_H
#define FORMAT_WEB_DATA_H

#include "model/names.h"

#include <jansson.h>

/* A script's numbers are doubles anyway. */
static inline json_t *data_number(uint64_t value)
{
	return value > INT64_MAX ? json_real((double)value) : json_integer((json_int_t)value);
}

/* LIST with ITEM at its end. */
json_t *data_append(json_t *list, json_t *item);

/* JSON's null for an unknown stack. */
json_t *data_stack(const struct stack *stack);

json_t *data_nodes(const struct cbt_snapshot *snapshot);
json_t *data_findings(const struct cbt_snapshot *snapshot);

#endif
