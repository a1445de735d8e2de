/* Findings grouped by what was done. The totals cover every stack; only the worst are listed. */
#ifndef FORMAT_WEB_DATA_FINDINGS_H
#define FORMAT_WEB_DATA_FINDINGS_H

#include "format/web/data.h"

/* False when out of memory. */
bool data_findings(struct emitter *json, const char *key, const struct cbt_snapshot *snapshot);

#endif
