#include "base/error.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

PRINTF_LIKE(3, 0)
static int fill(struct cbt_error *error, enum cbt_status status, const char *format, va_list args)
{
	if (error) {
		error->status = status;
		vsnprintf(error->message, sizeof(error->message), format, args);
		text_make_printable(error->message);
	}
	return -1;
}

int fail(struct cbt_error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fill(error, CBT_FAILED, format, args);
	va_end(args);
	return -1;
}

int fail_usage(struct cbt_error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fill(error, CBT_BAD_USAGE, format, args);
	va_end(args);
	return -1;
}

int fail_memory(struct cbt_error *error)
{
	return fail(error, "out of memory");
}
