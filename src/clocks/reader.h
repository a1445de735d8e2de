/*
 * How one kind of clock is recognised in a process's memory. The layouts are private to their
 * projects, and the memory is the target's to forge: a reader accepts only fields that agree.
 */
#ifndef CLOCKS_READER_H
#define CLOCKS_READER_H

#include "clocks/clock.h"
#include "process/threads.h"

#define OBJECT_BYTES 2048

/* A copy of what lies at an address. */
struct object {
	const struct process *process;
	uint64_t address, read_at;
	size_t size;
	uint8_t bytes[OBJECT_BYTES];
};

struct clock_reader {
	const char *library; /* the start of its file's name */
	/* The start of the path of a shared mapping that begins with it; NULL for the heap. */
	const char *shared_file;
	/* Sets the times, and whatever else it knows. False if OBJECT is something else. */
	bool (*read)(const struct object *object, struct clock *clock);

	/* A thread runs the stream if it is inside the library, and this optional test passes. */
	bool (*runs_on)(const struct process *process, const struct process_thread *thread);
	/* Or if it has lately been inside, and so few pointers lead from its stack to the object.
	 */
	unsigned handle_depth;
	bool has_backend; /* another clock's buffer lies behind its own */
};

/* 0 past the end. */
uint64_t object_number(const struct object *object, size_t offset, size_t size);
#define OBJECT_U32(object, offset) ((uint32_t)object_number(object, offset, 4))
#define OBJECT_U64(object, offset) object_number(object, offset, 8)

/* How long so many frames last; 0 unless both numbers could be those of sound. */
uint64_t frames_to_ns(uint64_t frames, uint64_t rate);

/* Sets the times of a stream that is due each PERIOD, with BUFFER or else one period ahead. */
bool clock_set_times(struct clock *clock, uint64_t period, uint64_t buffer);

#endif
