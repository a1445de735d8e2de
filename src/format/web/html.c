#include "format/web/html.h"

#include "format/text/answer.h"
#include "format/web/data.h"
#include "format/web/flame.h"
#include "format/web/web.h"

#include <string.h>

/* As markup, not data: the answer shows even where scripts do not run. */
static void write_answer_line(void *out, enum tone tone, int depth, const char *text)
{
	static const char *const tones[] = { [TONE_PLAIN] = "plain",
					     [TONE_GOOD] = "good",
					     [TONE_WARNING] = "warning",
					     [TONE_BAD] = "bad" };

	fprintf(out, "<p class=\"%s depth%d\">", tones[tone], depth);
	markup_write(text, out);
	fputs("</p>\n", out);
}

static bool is_slot(const char *at, const char *slot)
{
	return !strncmp(at, slot, strlen(slot));
}

static bool fill_slot(const struct cbt_snapshot *snapshot, const char *at, FILE *out)
{
	if (is_slot(at, "{{verdict}}"))
		return answer_write(snapshot, write_answer_line, out);
	if (is_slot(at, "{{flame}}"))
		return flame_write(snapshot, false, out);
	if (is_slot(at, "{{data}}"))
		return page_data_write(snapshot, out);
	if (is_slot(at, "{{subject}}"))
		markup_write(subject_of(snapshot), out);
	else
		fputs(is_slot(at, "{{style}}") ? page_css : page_js, out);
	return true;
}

int html_write(const struct cbt_snapshot *snapshot, const struct cbt_render_options *options,
	       FILE *out, struct cbt_error *error)
{
	const char *rest = page_html;

	(void)options;
	for (const char *slot; (slot = strstr(rest, "{{")); rest = strstr(slot, "}}") + 2) {
		fwrite(rest, 1, (size_t)(slot - rest), out);
		if (!fill_slot(snapshot, slot, out))
			return fail_memory(error);
	}
	fputs(rest, out);
	return 0;
}
