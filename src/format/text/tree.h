/* The layout of OBS's profiler log, which scripts parse. */
#ifndef FORMAT_TEXT_TREE_H
#define FORMAT_TEXT_TREE_H

#include "format/text/page.h"

void write_tree(struct page *page);

#endif
