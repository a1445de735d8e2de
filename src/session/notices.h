/* What a trace tells its user along the way. Any thread may use this. */
#ifndef SESSION_NOTICES_H
#define SESSION_NOTICES_H

#include "base/error.h"
#include "base/vec.h"

#include <cbtrace/trace.h>
#include <pthread.h>

struct notices {
	cbt_notice_fn *show; /* or NULL */
	void *context;
	pthread_mutex_t lock; /* so that SHOW is called by one thread at a time */
	VEC(char *) warnings; /* changed only by the session's own calls */
};

void notices_init(struct notices *notices, cbt_notice_fn *show, void *context);
void notices_free(struct notices *notices);

/* One line, made printable. A warning is said once, and kept for snapshots. */
void notify(struct notices *notices, enum cbt_notice_kind kind, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Text that is printable already, on any number of lines. */
void notify_as_is(struct notices *notices, enum cbt_notice_kind kind, const char *text);
/* A notice for each line. NOTICES is a struct notices. */
void notify_lines(void *notices, const char *text);

#endif
