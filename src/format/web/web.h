/* What the flame graph and the HTML report share. */
#ifndef FORMAT_WEB_WEB_H
#define FORMAT_WEB_WEB_H

#include "model/snapshot.h"

#include <stdio.h>

/* The files of assets/; see web.mk. */
extern const char *const page_html, *const page_css, *const page_js;
extern const char *const flame_css, *const flame_js;

/* Escaped for XML and HTML, in an element or a quoted attribute. */
void markup_write(const char *text, FILE *out);

/* What the snapshot is of, for a title. */
const char *subject_of(const struct cbt_snapshot *snapshot);

#endif
