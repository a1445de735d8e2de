/* What stands around the measurements: their limits, their cost, and the command's own words. */
#ifndef FORMAT_TEXT_NOTES_H
#define FORMAT_TEXT_NOTES_H

#include "format/text/page.h"

/* What no report may hide: calls in flight, losses and warnings. */
void write_caveats(struct page *page);

/* The same without the calls in flight. */
void write_losses(struct page *page);

/* Marks, stages, and what tracing cost. */
void write_notes(struct page *page);

#endif
