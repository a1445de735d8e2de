/* Where the CPU time went, by module and by function. */
#ifndef FORMAT_TEXT_SAMPLES_H
#define FORMAT_TEXT_SAMPLES_H

#include "format/text/page.h"

/* The LIMIT hottest modules, and as many functions. */
void write_samples(struct page *page, size_t limit);

#endif
