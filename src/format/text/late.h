/* The `late` section: the flight recorder, call by call. */
#ifndef FORMAT_TEXT_LATE_H
#define FORMAT_TEXT_LATE_H

#include "format/text/page.h"

void write_late(struct page *page);

#endif
