/*
 * The flame graph, with the roots on top. It is drawn here, so it shows where scripts do not run;
 * assets/flame.js adds zoom, search and the other measures.
 */
#ifndef FORMAT_WEB_FLAME_H
#define FORMAT_WEB_FLAME_H

#include "format/format.h"

/* An <svg> element that is whole in itself, alone or in a page. False when out of memory. */
bool flame_write(const struct cbt_snapshot *snapshot, bool alone, FILE *out);

format_write_fn svg_write;

#endif
