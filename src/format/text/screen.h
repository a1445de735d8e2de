/* The reports for a terminal: one that fits a screen, and one that fits two lines. */
#ifndef FORMAT_TEXT_SCREEN_H
#define FORMAT_TEXT_SCREEN_H

#include "format/text/page.h"

void write_screen(struct page *page);
void write_window(struct page *page);

#endif
