/* Reading the records that the programs send. */
#ifndef KERNEL_RING_H
#define KERNEL_RING_H

#include "abi/records.h"
#include "kernel/load.h"

#include <stddef.h>

struct ring;

typedef void record_handler(void *context, const struct record_header *record);

struct ring *ring_open(struct kernel *kernel, record_handler *handle, void *context,
		       struct cbt_error *error);
void ring_close(struct ring *ring);

/* Readable when a record is urgent, or many are waiting. */
int ring_fd(const struct ring *ring);

/* Stops after about so many BYTES. With RING_BYTES it handles all that was there at the start. */
void ring_consume(struct ring *ring, size_t bytes);

#endif
