#include "format/pprof/protobuf.h"

#include <string.h>

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
};

static void add_byte(struct message *message, unsigned char byte)
{
	unsigned char *added = VEC_ADD(&message->bytes);

	if (added)
		*added = byte;
	else
		message->out_of_memory = true;
}

void message_add_varint(struct message *message, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		add_byte(message, (unsigned char)(value | 0x80));
	add_byte(message, (unsigned char)value);
}

void message_add_number(struct message *message, int field, uint64_t value)
{
	message_add_varint(message, (uint64_t)field << 3 | WIRE_VARINT);
	message_add_varint(message, value);
}

static void add_bytes(struct message *message, int field, const unsigned char *bytes, size_t size)
{
	message_add_varint(message, (uint64_t)field << 3 | WIRE_BYTES);
	message_add_varint(message, size);
	for (size_t i = 0; i < size; i++)
		add_byte(message, bytes[i]);
}

void message_add_string(struct message *message, int field, const char *text)
{
	add_bytes(message, field, (const unsigned char *)text, strlen(text));
}

void message_add_message(struct message *message, int field, struct message *inner)
{
	add_bytes(message, field, inner->bytes.items, inner->bytes.count);
	message->out_of_memory |= inner->out_of_memory;
	inner->bytes.count = 0;
}

void message_flush(struct message *message, FILE *out)
{
	if (message->bytes.count)
		fwrite(message->bytes.items, 1, message->bytes.count, out);
	message->bytes.count = 0;
}
