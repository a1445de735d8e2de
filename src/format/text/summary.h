/* The few lines that everyone reads: load, the worst call, the sins, and the verdict. */
#ifndef FORMAT_TEXT_SUMMARY_H
#define FORMAT_TEXT_SUMMARY_H

#include "format/text/page.h"

void write_summary(struct page *page);

#endif
