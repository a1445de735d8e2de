/* The `stats` section: a row for each callback, key and client. */
#ifndef FORMAT_TEXT_STATS_H
#define FORMAT_TEXT_STATS_H

#include "format/text/page.h"

void write_stats(struct page *page);

#endif
