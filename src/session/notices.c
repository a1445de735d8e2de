#include "session/notices.h"

#include "base/text.h"

#include <stdarg.h>
#include <string.h>

#define MOST_WARNINGS 64

void notices_init(struct notices *notices, cbt_notice_fn *show, void *context)
{
	*notices = (struct notices){ show, context, .lock = PTHREAD_MUTEX_INITIALIZER };
}

void notices_free(struct notices *notices)
{
	VEC_EACH(warning, &notices->warnings)
		free(*warning);
	VEC_FREE(&notices->warnings);
}

/* False if it was said before, or too many were. */
static bool keep_warning(struct notices *notices, const char *text)
{
	char *kept;

	VEC_EACH(warning, &notices->warnings)
		if (!strcmp(*warning, text))
			return false;
	if (notices->warnings.count == MOST_WARNINGS)
		return false;
	kept = strdup(notices->warnings.count + 1 < MOST_WARNINGS ? text
								  : "more warnings were left out");
	if (kept && !VEC_APPEND(&notices->warnings, &kept, 1))
		free(kept);
	return true;
}

void notify_as_is(struct notices *notices, enum cbt_notice_kind kind, const char *text)
{
	if (!notices->show)
		return;
	pthread_mutex_lock(&notices->lock);
	notices->show(notices->context, kind, text);
	pthread_mutex_unlock(&notices->lock);
}

void notify(struct notices *notices, enum cbt_notice_kind kind, const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	text_make_printable(text);
	if (kind != CBT_NOTICE_WARNING || keep_warning(notices, text))
		notify_as_is(notices, kind, text);
}

void notify_lines(void *notices, const char *text)
{
	while (*text) {
		int length = (int)strcspn(text, "\n");

		notify(notices, CBT_NOTICE_INFO, "%.*s", length, text);
		text += length + (text[length] == '\n');
	}
}
