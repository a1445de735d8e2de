/* The summary's table by plug-in. */
#ifndef FORMAT_TEXT_PLUGINS_H
#define FORMAT_TEXT_PLUGINS_H

#include "format/text/page.h"

/* The first ROWS. Nothing if no plug-in was seen. */
void write_plugins(struct page *page, size_t rows);

#endif
