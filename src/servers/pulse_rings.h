/* Finds the rings in shared memory through which PulseAudio's daemon talks to local clients. */
#ifndef SERVERS_PULSE_RINGS_H
#define SERVERS_PULSE_RINGS_H

#include "abi/records.h"
#include "base/vec.h"

#include <stdint.h>
#include <sys/types.h>

struct pulse_rings {
	VEC(struct pulse_ring);
};

/* Each cursor is where the daemon stands now. At most MAX_PULSE_RINGS; free with VEC_FREE. */
struct pulse_rings pulse_rings_of(pid_t pid, int proc_fd);

/* The inode of that descriptor of the process; 0 unless it is a socket. */
uint64_t socket_inode(int proc_fd, uint32_t descriptor);

#endif
