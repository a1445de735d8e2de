/* What changed between two runs. Everything is per call, so their lengths do not matter. */
#ifndef FORMAT_TEXT_DIFF_H
#define FORMAT_TEXT_DIFF_H

#include "format/text/page.h"

/* As cbt_snapshot_diff. */
int text_write_diff(const struct cbt_snapshot *before, const struct cbt_snapshot *after,
		    const struct cbt_render_options *options, FILE *out, struct cbt_error *error);

#endif
