#include "session/event_loop.h"

#include "base/clock.h"
#include "base/thread.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void *run(void *argument)
{
	struct event_loop *loop = argument;
	struct pollfd sources[] = { { loop->stop_fd, POLLIN, 0 },
				    { session_ring_fd(loop->session), POLLIN, 0 } };

	pthread_setname_np(pthread_self(), "cbtrace-loop");
	while (!sources[0].revents) {
		uint64_t next_round = 0;

		pthread_mutex_lock(&loop->lock);
		if (loop->running)
			next_round = session_run_round(loop->session);
		pthread_mutex_unlock(&loop->lock);
		poll(sources, ARRAY_LENGTH(sources), milliseconds_until(next_round));
	}
	return NULL;
}

int event_loop_start(struct event_loop *loop, struct session *session, struct cbt_error *error)
{
	*loop = (struct event_loop){ .session = session,
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .stop_fd = eventfd(0, EFD_CLOEXEC),
				     .running = true };
	if (loop->stop_fd < 0)
		return fail(error, "cannot make an eventfd: %m");
	errno = start_quiet_thread(&loop->thread, run, loop);
	if (!errno)
		return 0;
	fail(error, "cannot start a thread: %m");
	close(loop->stop_fd);
	return -1;
}

void event_loop_stop(struct event_loop *loop)
{
	bool was_running;

	pthread_mutex_lock(&loop->lock);
	was_running = loop->running;
	loop->running = false;
	pthread_mutex_unlock(&loop->lock);
	if (!was_running)
		return;
	eventfd_write(loop->stop_fd, 1);
	pthread_join(loop->thread, NULL);
	close(loop->stop_fd);
}
