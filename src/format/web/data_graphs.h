/* The graphs and their glitches, for the page. */
#ifndef FORMAT_WEB_DATA_GRAPHS_H
#define FORMAT_WEB_DATA_GRAPHS_H

#include "diagnose/verdict.h"
#include "format/json/emit.h"

/* Writes the items "graphs" and "glitches". */
void data_graphs(struct emitter *json, const struct cbt_snapshot *snapshot,
		 const struct verdict *verdict);

#endif
