/* Pipelines in a report: the table of their stages, and their part of the answer. */
#ifndef FORMAT_TEXT_PIPELINES_H
#define FORMAT_TEXT_PIPELINES_H

#include "format/text/page.h"

/* At most ROWS stages of each: the costliest. */
void write_pipelines(struct page *page, size_t rows);

/* "holds 33 ms, at most 1 s; full 66% of the time", or nothing. */
struct long_text stage_notes(const struct cbt_snapshot *snapshot, const struct pipeline *pipeline,
			     const struct pipeline_stage *stage);

void say_pipelines(const struct cbt_snapshot *snapshot, struct verdict *verdict,
		   answer_line_fn *write, void *context);

#endif
