#include "cli/message.h"

#include "base/text.h"
#include "cli/args.h"
#include "launch/wait.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int progress_width; /* under stderr's lock */

void progress_clear(void)
{
	flockfile(stderr);
	if (progress_width)
		fprintf(stderr, "\r%*s\r", progress_width, "");
	progress_width = 0;
	funlockfile(stderr);
}

void progress_show(const struct cbt_progress *progress)
{
	uint64_t seconds = progress->elapsed_ns / SECOND;
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	struct winsize size = { 0 };
	char counts[96] = "", line[160];
	int width;

	if (foreground > 0 && foreground != getpgrp())
		return;
	/* Watching graphs times no calls, and "0 late" would deny their xruns. */
	if (progress->calls || progress->lost)
		snprintf(counts, sizeof(counts),
			 "%" PRIu64 " calls  %" PRIu64 " late  %" PRIu64 " lost  ", progress->calls,
			 progress->late, progress->lost);
	snprintf(line, sizeof(line), "%" PRIu64 ":%02" PRIu64 "  %s(Ctrl-C reports)", seconds / 60,
		 seconds % 60, counts);
	/* A line that wraps cannot be written over. */
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	width = size.ws_col ? size.ws_col - 1 : (int)sizeof(line);
	flockfile(stderr);
	progress_width = fprintf(stderr, "\r%-*.*s",
				 progress_width < width ? progress_width : width, width, line) -
			 1;
	funlockfile(stderr);
}

void say(const char *format, ...)
{
	char text[2048];
	va_list values;

	va_start(values, format);
	vsnprintf(text, sizeof(text), format, values);
	va_end(values);
	text_make_printable(text);
	flockfile(stderr);
	progress_clear();
	fprintf(stderr, "cbtrace: %s\n", text);
	funlockfile(stderr);
}

int say_error(const struct cbt_error *error)
{
	say("%s", error->message);
	return error->status == CBT_BAD_USAGE ? STATUS_USAGE : STATUS_ERROR;
}

int flush_stdout(void)
{
	if ((!fflush(stdout) && !ferror(stdout)) || errno == EPIPE)
		return 0;
	say("cannot write to standard output: %m");
	return STATUS_ERROR;
}

void say_tracing(pid_t pid, const struct cbt_trace *trace)
{
	if (pid)
		say("tracing pid %d: %s", pid, cbt_trace_description(trace));
	else
		say("tracing all audio: %s", cbt_trace_description(trace));
}
