#include "trace/trace.h"

#include "base/text.h"

#include <stdarg.h>
#include <string.h>

#define MOST_WARNINGS 64

/* False if it was said before, or too many were. */
static bool keep_warning(struct cbt_trace *trace, const char *text)
{
	char **kept;

	VEC_EACH(warning, &trace->warnings)
		if (*warning && !strcmp(*warning, text))
			return false;
	if (trace->warnings.count == MOST_WARNINGS)
		return false;
	kept = VEC_ADD(&trace->warnings);
	if (kept)
		*kept = strdup(trace->warnings.count < MOST_WARNINGS
				       ? text
				       : "more warnings were left out");
	return true;
}

void trace_notice(struct cbt_trace *trace, enum cbt_notice_kind kind, const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	text_make_printable(text);
	if ((kind != CBT_NOTICE_WARNING || keep_warning(trace, text)) && trace->options->notice)
		trace->options->notice(trace->options->notice_context, kind, text);
}

void trace_log(void *trace, const char *text)
{
	while (*text) {
		int length = (int)strcspn(text, "\n");

		trace_notice(trace, CBT_NOTICE_INFO, "%.*s", length, text);
		text += length + (text[length] == '\n');
	}
}
