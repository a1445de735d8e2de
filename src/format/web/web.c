#include "format/web/web.h"

#include <string.h>

static const unsigned char page_html_bytes[] = {
#include "page.html.inc"
	0
};
static const unsigned char page_css_bytes[] = {
#include "page.css.inc"
	0
};
static const unsigned char page_js_bytes[] = {
#include "page.js.inc"
	0
};
static const unsigned char flame_css_bytes[] = {
#include "flame.css.inc"
	0
};
static const unsigned char flame_js_bytes[] = {
#include "flame.js.inc"
	0
};

const char *const page_html = (const char *)page_html_bytes;
const char *const page_css = (const char *)page_css_bytes;
const char *const page_js = (const char *)page_js_bytes;
const char *const flame_css = (const char *)flame_css_bytes;
const char *const flame_js = (const char *)flame_js_bytes;

void markup_write(const char *text, FILE *out)
{
	for (; text && *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
}

const char *subject_of(const struct cbt_snapshot *snapshot)
{
	static const char *const nameless[ORIGIN_COUNT] = { "Trace", "OBS profile",
							    "Folded stacks" };

	if (snapshot->whole_machine)
		return "The whole machine";
	return snapshot->comm && *snapshot->comm ? snapshot->comm : nameless[snapshot->origin];
}
