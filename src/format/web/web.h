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

/* An <svg> element that is whole in itself, alone or in a page. False when out of memory. */
bool flame_write(const struct cbt_snapshot *snapshot, bool alone, FILE *out);

/* What the page's script draws, as JSON that is safe in a <script>. False when out of memory. */
bool page_data_write(const struct cbt_snapshot *snapshot, FILE *out);

#endif
