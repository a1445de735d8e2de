/* Standard error: messages, and the progress line that they must not garble. Any thread. */
#ifndef CLI_MESSAGE_H
#define CLI_MESSAGE_H

#include "base/error.h"

#include <cbtrace/trace.h>

/* One printable line that starts with "cbtrace: ". %m works. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);

/* Says it, and returns the exit status that it calls for. */
int say_error(const struct cbt_error *error);

void progress_show(const struct cbt_progress *progress);
void progress_clear(void);

/* The exit status after printing to stdout. A reader that has left is no error. */
int flush_stdout(void);

/* PID is 0 for the whole machine. */
void say_tracing(pid_t pid, const struct cbt_trace *trace);

#endif
