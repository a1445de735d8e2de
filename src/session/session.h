/*
 * A trace's life: open, start, then any number of rounds, pauses and recordings, stop, and free.
 * One thread at a time may use it: see event_loop.h.
 */
#ifndef SESSION_SESSION_H
#define SESSION_SESSION_H

#include "collect/collector.h"

struct session;

/* Loaded and hooked, but with no probe placed and nothing measured. FLAGS are cbt_start_flag's. */
struct session *session_open(const struct cbt_options *options, pid_t pid, unsigned flags,
			     struct cbt_error *error);
/* Returns once every probe is live, still paused. */
int session_start(struct session *session, struct cbt_error *error);
/* In place of session_start: writes what can be traced. */
int session_list(struct session *session, const char *glob, FILE *out, struct cbt_error *error);
/* Any thread may call this, at any time: long planning is given up, since the end is near. */
void session_hurry(struct session *session);
/* Removes the probes. Recordings can still be made. */
void session_stop(struct session *session);
void session_free(struct session *session);

/* These three never change once it has started. */
const char *session_description(const struct session *session);
int session_exit_fd(const struct session *session);
int session_ring_fd(const struct session *session);

/* Answers BPF's records, and keeps house if that is due. Returns when it next will be. */
uint64_t session_run_round(struct session *session);

void session_pause(struct session *session);
void session_resume(struct session *session);
void session_reset(struct session *session);
void session_mark(struct session *session, uint64_t at, const char *text);
void session_progress(const struct session *session, struct cbt_progress *progress);

/* Of the whole run, or of the window since the last one. NULL when out of memory. */
struct recording *session_record(struct session *session, bool is_window);

#endif
