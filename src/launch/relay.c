#include "launch/relay.h"

#include "base/error.h"
#include "launch/wait.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#define END(relay) ((relay)->streams + RELAY_STREAMS)
#define CHUNK 16384
/* A pipe's 64 KiB and more: all that a command that has exited can have left in it. */
#define CHUNKS_AFTER_STOP 64

void relay_init(struct relay *relay)
{
	*relay = (struct relay){ .stop = -1, .lock = PTHREAD_MUTEX_INITIALIZER };
	for (struct stream *stream = relay->streams; stream < END(relay); stream++) {
		stream->child_end = stream->source = stream->destination = stream->done = -1;
		stream->relay = relay;
	}
}

static bool open_pty(struct stream *stream)
{
	struct termios modes;

	stream->source = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (stream->source >= 0 && !unlockpt(stream->source))
		stream->child_end =
			ioctl(stream->source, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (stream->child_end >= 0 && !tcgetattr(stream->child_end, &modes)) {
		modes.c_oflag &= ~(tcflag_t)OPOST;
		if (!tcsetattr(stream->child_end, TCSANOW, &modes))
			return true;
	}
	fd_close(&stream->child_end);
	fd_close(&stream->source);
	return false;
}

static bool open_stream(struct stream *stream, int destination, bool wants_pty)
{
	int ends[2];

	stream->destination = destination;
	stream->done = eventfd(0, EFD_CLOEXEC);
	if (stream->done < 0)
		return false;
	if ((wants_pty || isatty(destination)) && open_pty(stream))
		return true;
	if (pipe2(ends, O_CLOEXEC))
		return false;
	stream->source = ends[0];
	stream->child_end = ends[1];
	return true;
}

static bool same_place(int fd, int other)
{
	struct stat a, b;

	return !fstat(fd, &a) && !fstat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int relay_open(struct relay *relay, int output_fd, bool promptly, struct cbt_error *error)
{
	relay->stop = eventfd(0, EFD_CLOEXEC);
	if (relay->stop < 0 || !open_stream(&relay->streams[0], output_fd, promptly) ||
	    (!same_place(output_fd, STDERR_FILENO) &&
	     !open_stream(&relay->streams[1], STDERR_FILENO, false)))
		return fail(error, "cannot read the command's output: %m");
	relay_resize(relay);
	return 0;
}

void relay_resize(const struct relay *relay)
{
	for (const struct stream *stream = relay->streams; stream < END(relay); stream++) {
		struct winsize size = { .ws_row = 24, .ws_col = 80 };

		ioctl(stream->destination, TIOCGWINSZ, &size);
		ioctl(stream->source, TIOCSWINSZ, &size);
	}
}

/* False once nobody reads the destination. A full disk only loses the bytes. */
static bool pass_on(int destination, const char *bytes, size_t size)
{
	while (size) {
		struct pollfd writable = { .fd = destination, .events = POLLOUT };
		ssize_t written = write(destination, bytes, size);

		if (written >= 0) {
			bytes += written;
			size -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&writable, 1, -1);
		} else if (errno != EINTR) {
			return errno != EPIPE;
		}
	}
	return true;
}

static void read_lines(struct stream *stream, const char *bytes, size_t size)
{
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	pthread_mutex_lock(&stream->relay->lock);
	if (size)
		lines_feed(&stream->lines, bytes, size);
	else
		lines_end(&stream->lines);
	pthread_mutex_unlock(&stream->relay->lock);
	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
}

/* False at the end, which a pty gives as EIO. Closing then breaks the command's pipe in turn. */
static bool pass_chunk(struct stream *stream)
{
	char chunk[CHUNK];
	ssize_t size = read(stream->source, chunk, sizeof(chunk));

	if (size > 0 && stream->lines.on_line)
		read_lines(stream, chunk, (size_t)size);
	if (size > 0 && pass_on(stream->destination, chunk, (size_t)size))
		return true;
	stream->reached_end = true;
	fd_close(&stream->source);
	return false;
}

static void *run_stream(void *argument)
{
	struct stream *stream = argument;
	const int fds[] = { stream->relay->stop, stream->source };

	while (wait_readable(fds, 2, NEVER) == 1 && pass_chunk(stream))
		;
	for (int i = 0; i < CHUNKS_AFTER_STOP && !wait_readable(&stream->source, 1, 0); i++)
		pass_chunk(stream);
	read_lines(stream, NULL, 0);
	eventfd_write(stream->done, 1);
	return NULL;
}

int relay_start(struct relay *relay, line_fn *on_line, void *context, struct cbt_error *error)
{
	for (struct stream *stream = relay->streams; stream < END(relay); stream++) {
		if (stream->source < 0)
			continue;
		stream->lines.on_line = on_line;
		stream->lines.context = context;
		errno = pthread_create(&stream->thread, NULL, run_stream, stream);
		if (errno)
			return fail(error, "cannot read the command's output: %m");
		stream->running = true;
	}
	return 0;
}

static bool wait_for_stream(const struct stream *stream, uint64_t deadline, int cancel_fd)
{
	return wait_readable((int[]){ stream->done, cancel_fd }, 2, deadline) == 0;
}

bool relay_finish(struct relay *relay, uint64_t patience_ns, int cancel_fd)
{
	uint64_t deadline = wait_after(patience_ns);
	bool drained = true;

	for (struct stream *stream = relay->streams; stream < END(relay); stream++)
		if (stream->running)
			wait_for_stream(stream, deadline, cancel_fd);
	for (struct stream *stream = relay->streams; stream < END(relay); stream++) {
		if (!stream->running)
			continue;
		eventfd_write(relay->stop, 1);
		/* A slow reader gets everything, unless the user has had enough. */
		if (!wait_for_stream(stream, NEVER, cancel_fd) &&
		    !wait_for_stream(stream, wait_after(SECOND), -1))
			pthread_cancel(stream->thread);
		pthread_join(stream->thread, NULL);
		stream->running = false;
		drained &= stream->reached_end;
	}
	return drained;
}

uint64_t relay_skipped_lines(const struct relay *relay)
{
	return relay->streams[0].lines.skipped + relay->streams[1].lines.skipped;
}

void relay_close(struct relay *relay)
{
	relay_finish(relay, 0, relay->stop);
	for (struct stream *stream = relay->streams; stream < END(relay); stream++) {
		fd_close(&stream->child_end);
		fd_close(&stream->source);
		fd_close(&stream->done);
	}
	fd_close(&relay->stop);
}

static void hold_open(struct relay *relay, int lifeline)
{
	struct pollfd polled[] = {
		{ .fd = relay->streams[0].destination },
		{ .fd = relay->streams[1].destination },
		{ .fd = lifeline, .events = POLLRDHUP },
	};

	while (poll(polled, 3, -1) > 0 && !polled[2].revents) {
		for (int i = 0; i < RELAY_STREAMS; i++) {
			if (polled[i].revents & POLLERR)
				fd_close(&relay->streams[i].source);
			if (polled[i].revents)
				polled[i].fd = -1;
		}
	}
}

void relay_stand_by(struct relay *relay, int lifeline)
{
	struct stream *out = &relay->streams[0], *err = &relay->streams[1];
	const int keep[] = { lifeline, out->source, out->destination, err->source,
			     err->destination };

	fd_close_others(0, keep, sizeof(keep) / sizeof(keep[0]));
	hold_open(relay, lifeline);
	while (out->source >= 0 || err->source >= 0) {
		wait_readable((int[]){ out->source, err->source }, 2, NEVER);
		for (struct stream *stream = relay->streams; stream < END(relay); stream++)
			if (!wait_readable(&stream->source, 1, 0))
				pass_chunk(stream);
	}
}
