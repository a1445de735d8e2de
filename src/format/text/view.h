/* One callback at a time, for the lower pane of `top`. */
#ifndef FORMAT_TEXT_VIEW_H
#define FORMAT_TEXT_VIEW_H

#include "format/text/page.h"

/* As cbt_node_render. */
int text_write_view(const struct cbt_snapshot *snapshot, const struct node *node,
		    enum cbt_node_view view, FILE *out, struct cbt_error *error);

#endif
