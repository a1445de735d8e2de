/* The HTML report: assets/page.html with its {{slots}} filled. */
#ifndef FORMAT_WEB_HTML_H
#define FORMAT_WEB_HTML_H

#include "format/format.h"

format_write_fn html_write;

#endif
