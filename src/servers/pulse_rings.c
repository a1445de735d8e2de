#include "servers/pulse_rings.h"

#include "process/regions.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGEST_HEAP (64 << 20)
#define CHUNK_BYTES (64 << 10)
#define ALIGNMENT 16
#define SMALLEST_RING 1024
#define LARGEST_RING (1 << 20)

/* From a pa_srbchannel to its pa_pstream, and from that to its pa_iochannel. */
#define OWNER 88
#define SOCKET 24
#define OWNERS_RING 32

uint64_t socket_inode(int proc_fd, uint32_t descriptor)
{
	struct stat file;
	char path[32], target[16] = "";

	/* The link is read first, since a file's stat can wait for its user's file system. */
	snprintf(path, sizeof(path), "fd/%u", descriptor);
	if (readlinkat(proc_fd, path, target, strlen("socket:")) < 0 ||
	    strcmp(target, "socket:") != 0)
		return 0;
	return !fstatat(proc_fd, path, &file, 0) && S_ISSOCK(file.st_mode) ? file.st_ino : 0;
}

static bool is_sound(const struct ring_state *ring)
{
	return ring->capacity >= SMALLEST_RING && ring->capacity <= LARGEST_RING &&
	       ring->read_index < ring->capacity && ring->write_index < ring->capacity;
}

/* The two counts begin one block, and the two rings follow them. */
static bool is_pair(const struct ring_pair *pair)
{
	return pair->out.count_address == pair->in.count_address + sizeof(uint32_t) &&
	       is_sound(&pair->in) && is_sound(&pair->out) &&
	       pair->in.capacity == pair->out.capacity &&
	       pair->in.memory - pair->in.count_address < SMALLEST_RING &&
	       pair->out.memory - pair->in.memory - pair->in.capacity < ALIGNMENT;
}

static uint64_t word_at(const struct process *daemon, uint64_t address)
{
	uint64_t word;

	return process_read(daemon, address, &word, sizeof(word)) == sizeof(word) ? word : 0;
}

static void add_ring(struct pulse_rings *rings, const struct process *daemon, uint64_t address,
		     const struct ring_pair *pair)
{
	uint64_t owner = word_at(daemon, address + OWNER);
	struct pulse_ring ring = { address, pair->in.count_address, .in.index = pair->in.read_index,
				   .out.index = pair->out.write_index };

	if (!owner || word_at(daemon, owner + OWNERS_RING) != address)
		return;
	ring.descriptor = (uint32_t)word_at(daemon, word_at(daemon, owner + SOCKET));
	ring.socket = socket_inode(daemon->proc_fd, ring.descriptor);
	if (ring.socket && rings->count < MAX_PULSE_RINGS)
		VEC_APPEND(rings, &ring, 1);
}

static void search(struct pulse_rings *rings, const struct process *daemon, uint64_t from,
		   uint64_t to)
{
	struct ring_pair pair;
	char *chunk = malloc(CHUNK_BYTES + sizeof(pair));

	for (uint64_t at = from; chunk && at < to; at += CHUNK_BYTES) {
		size_t size =
			process_read(daemon, at, chunk, MIN(CHUNK_BYTES + sizeof(pair), to - at));

		for (size_t i = 0; i < CHUNK_BYTES && i + sizeof(pair) <= size; i += ALIGNMENT) {
			memcpy(&pair, chunk + i, sizeof(pair));
			if (is_pair(&pair))
				add_ring(rings, daemon, at + i, &pair);
		}
	}
	free(chunk);
}

struct pulse_rings pulse_rings_of(pid_t pid, int proc_fd)
{
	struct process daemon = { pid, .proc_fd = proc_fd,
				  .memory_fd = openat(proc_fd, "mem", O_RDONLY | O_CLOEXEC) };
	struct regions regions = process_list_regions(&daemon);
	struct pulse_rings rings = { 0 };
	uint64_t allowed = LARGEST_HEAP;

	VEC_EACH(region, &regions) {
		uint64_t size = region->is_heap ? MIN(region->end - region->start, allowed) : 0;

		if (size)
			search(&rings, &daemon, region->start, region->start + size);
		allowed -= size;
	}
	if (daemon.memory_fd >= 0)
		close(daemon.memory_fd);
	VEC_FREE(&regions);
	return rings;
}
