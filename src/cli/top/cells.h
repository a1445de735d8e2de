/* What top's tables share. */
#ifndef CLI_TOP_CELLS_H
#define CLI_TOP_CELLS_H

#include "base/text.h"
#include "cli/top/screen.h"

#define CELL_WIDTH 7

/* Both are "-" for a negative value. */
struct short_text cell_time(double ns);
struct short_text cell_number(double value, bool with_tenths, const char *unit);

/* Right-aligned before the column END, with a blank before it. */
void cell_put(int y, int end, attr_t style, const char *text);

/* Scrolls from FIRST no further than it takes to have SELECTED among SHOWN of COUNT rows. */
size_t first_row_to_show(size_t first, size_t selected, size_t shown, size_t count);

#endif
