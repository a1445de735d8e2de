/* Passes a command's output on unchanged, and reads its lines on the way. */
#ifndef LAUNCH_RELAY_H
#define LAUNCH_RELAY_H

#include "launch/lines.h"

#include <cbtrace/error.h>
#include <pthread.h>

#define RELAY_STREAMS 2

struct stream {
	int child_end, source, destination; /* -1 in a stream that is not used */
	int done;			    /* readable once the thread has ended */
	bool running, reached_end;
	pthread_t thread;
	struct lines lines;
	struct relay *relay;
};

struct relay {
	/* Standard output and error. The first carries both if they lead to one place. */
	struct stream streams[RELAY_STREAMS];
	int stop;
	pthread_mutex_t lock; /* one line is handled at a time */
};

/* A relay that carries nothing. */
void relay_init(struct relay *relay);

/* With PROMPTLY, standard output is always a pty, so that stdio does not hold lines back. */
int relay_open(struct relay *relay, int output_fd, bool promptly, struct cbt_error *error);

/* ON_LINE runs on the relay's threads, before the line is passed on. */
int relay_start(struct relay *relay, line_fn *on_line, void *context, struct cbt_error *error);

/* Gives the ptys the size of the terminals that they lead to. */
void relay_resize(const struct relay *relay);

/*
 * Drains the output of a command that has exited. False if it was still open after PATIENCE_NS,
 * or once CANCEL_FD was readable.
 */
bool relay_finish(struct relay *relay, uint64_t patience_ns, int cancel_fd);

uint64_t relay_skipped_lines(const struct relay *relay);
void relay_close(struct relay *relay);

/* In the watchdog: holds the output open until LIFELINE is readable, then passes on the rest. */
void relay_stand_by(struct relay *relay, int lifeline);

#endif
