/* A session's own thread, which answers BPF at once. It holds the lock except while it sleeps. */
#ifndef SESSION_EVENT_LOOP_H
#define SESSION_EVENT_LOOP_H

#include "session/session.h"

#include <pthread.h>

struct event_loop {
	struct session *session;
	pthread_mutex_t lock; /* take it around any other use of the session */
	pthread_t thread;
	int stop_fd;
	bool running;
};

int event_loop_start(struct event_loop *loop, struct session *session, struct cbt_error *error);
/* Called without the lock, from any number of threads. */
void event_loop_stop(struct event_loop *loop);

#endif
