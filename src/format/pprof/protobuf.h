/* As much of the Protocol Buffers wire format as pprof needs. */
#ifndef FORMAT_PPROF_PROTOBUF_H
#define FORMAT_PPROF_PROTOBUF_H

#include "base/vec.h"

#include <stdint.h>
#include <stdio.h>

/* A message being built. A zeroed one is empty. */
struct message {
	VEC(unsigned char) bytes;
	bool out_of_memory;
};

/* One element of a packed field, which is then added like a message. */
void message_add_varint(struct message *message, uint64_t value);

void message_add_number(struct message *message, int field, uint64_t value);
void message_add_string(struct message *message, int field, const char *text);

/* These two leave INNER and MESSAGE empty, for the next one. */
void message_add_message(struct message *message, int field, struct message *inner);
void message_flush(struct message *message, FILE *out);

#endif
