#include "kernel/ring.h"

#include "kernel/kernel.h"

#include <errno.h>

struct ring {
	struct ring_buffer *buffer;
	int fd;
	record_handler *handle;
	void *context;
	size_t bytes_read, limit;
};

static int pass_on(void *context, void *record, size_t size)
{
	struct ring *ring = context;

	ring->handle(ring->context, record);
	ring->bytes_read += size;
	return ring->bytes_read < ring->limit ? 0 : -EAGAIN;
}

struct ring *ring_open(struct kernel *kernel, record_handler *handle, void *context,
		       struct cbt_error *error)
{
	struct ring *ring = malloc(sizeof(*ring));

	if (ring) {
		*ring = (struct ring){ .fd = MAP_FD(kernel, ring),
				       .handle = handle,
				       .context = context };
		ring->buffer = ring_buffer__new(ring->fd, pass_on, ring, NULL);
	}
	if (ring && ring->buffer)
		return ring;
	fail(error, "cannot map the BPF ring buffer: %m");
	free(ring);
	return NULL;
}

void ring_close(struct ring *ring)
{
	if (ring)
		ring_buffer__free(ring->buffer);
	free(ring);
}

int ring_fd(const struct ring *ring)
{
	return ring->fd;
}

void ring_consume(struct ring *ring, size_t bytes)
{
	ring->bytes_read = 0;
	ring->limit = bytes;
	ring_buffer__consume(ring->buffer);
}
