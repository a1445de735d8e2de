/* Waiting on descriptors against the monotonic clock. */
#ifndef LAUNCH_WAIT_H
#define LAUNCH_WAIT_H

#include <stddef.h>
#include <stdint.h>

#define MILLISECOND 1000000ULL
#define SECOND 1000000000ULL
#define NEVER UINT64_MAX
#define WAIT_MAX_FDS 4

uint64_t wait_now(void);

/* The time DELAY_NS from now, or NEVER if that is out of range. */
uint64_t wait_after(uint64_t delay_ns);

/* The index of the first of FDS that is readable, or -1 at DEADLINE. Skips negative ones. */
int wait_readable(const int *fds, size_t count, uint64_t deadline);

/* Closes *FD unless it is -1, which it becomes. */
void fd_close(int *fd);

/* Closes each descriptor from FIRST on that is not among KEEP. Safe after fork. */
void fd_close_others(int first, const int *keep, size_t count);

#endif
