#ifndef FORMAT_JSON_VERDICT_H
#define FORMAT_JSON_VERDICT_H

#include "diagnose/verdict.h"
#include "format/json/emit.h"

/* Writes the value of the document's `verdict`. */
void verdict_emit(struct emitter *json, const struct verdict *verdict);

#endif
