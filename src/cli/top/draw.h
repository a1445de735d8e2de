#ifndef CLI_TOP_DRAW_H
#define CLI_TOP_DRAW_H

#include "cli/top/view.h"

/* Draws the whole screen, and keeps the view's scrolling within what there is to show. */
void draw(struct view *view);

#endif
