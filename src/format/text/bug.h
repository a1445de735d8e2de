/* What a maintainer asks for, to paste into a bug report. */
#ifndef FORMAT_TEXT_BUG_H
#define FORMAT_TEXT_BUG_H

#include "format/text/page.h"

void write_bug_report(struct page *page);

#endif
