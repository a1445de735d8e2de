#include "launch/wait.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <time.h>
#include <unistd.h>

uint64_t wait_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t wait_after(uint64_t delay_ns)
{
	uint64_t now = wait_now();

	return delay_ns > NEVER - now ? NEVER : now + delay_ns;
}

int wait_readable(const int *fds, size_t count, uint64_t deadline)
{
	struct pollfd polled[WAIT_MAX_FDS];
	int ready;

	for (size_t i = 0; i < count; i++)
		polled[i] = (struct pollfd){ .fd = fds[i], .events = POLLIN };
	do {
		uint64_t now = wait_now(), left = deadline > now ? deadline - now : 0;
		struct timespec timeout = { (time_t)(left / SECOND), (long)(left % SECOND) };

		ready = ppoll(polled, count, deadline == NEVER ? NULL : &timeout, NULL);
	} while (ready < 0 && errno == EINTR);
	for (size_t i = 0; i < count; i++)
		if (polled[i].revents)
			return (int)i;
	return -1;
}

void fd_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

void fd_close_others(int first, const int *keep, size_t count)
{
	for (;;) {
		int next = INT_MAX;

		for (size_t i = 0; i < count; i++)
			if (keep[i] >= first && keep[i] < next)
				next = keep[i];
		if (next > first)
			close_range((unsigned)first, (unsigned)next - 1, 0);
		if (next == INT_MAX)
			return;
		first = next + 1;
	}
}
