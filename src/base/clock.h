/* CLOCK_MONOTONIC, which is BPF's clock too. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MICROSECOND 1000ULL
#define MILLISECOND 1000000ULL
#define SECOND 1000000000ULL

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

struct moment {
	uint64_t monotonic;
	int64_t realtime;
};

static inline struct moment this_moment(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (struct moment){ now_ns(), now.tv_sec * (int64_t)SECOND + now.tv_nsec };
}

/* For poll, rounded up. */
static inline int milliseconds_until(uint64_t deadline)
{
	uint64_t now = now_ns();

	return now < deadline ? (int)((deadline - now) / MILLISECOND) + 1 : 0;
}

#endif
