/* The few lines that everyone reads: load, the worst call, the sins, and the verdict. */
#ifndef FORMAT_TEXT_SUMMARY_H
#define FORMAT_TEXT_SUMMARY_H

#include "format/text/page.h"

void write_summary(struct page *page);

/* What was traced, and for how long. */
void write_target(struct page *page);

/* The part above the verdict, cut short. DETAIL runs from 0, the target alone, to 4. */
void write_overview(struct page *page, int detail);

#endif
