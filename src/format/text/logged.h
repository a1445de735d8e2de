/* The summary of an OBS log, which has figures and no calls. */
#ifndef FORMAT_TEXT_LOGGED_H
#define FORMAT_TEXT_LOGGED_H

#include "format/text/page.h"

/* At most ROWS threads, and as many counts of lost frames. */
void write_logged(struct page *page, size_t rows);

#endif
