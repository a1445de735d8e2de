/* Where a plug-in's tables are read from: a live process, or a file that is not running. */
#ifndef PLUGINS_MEMORY_H
#define PLUGINS_MEMORY_H

#include "binary/image.h"
#include "process/regions.h"

#define MEMORY_BLOCK 512
#define MEMORY_BLOCKS 16

/* Starts zeroed, but for one of the first two. It remembers what it read, so it must not last. */
struct memory {
	const struct process *process;
	const struct image *image;
	const struct regions *regions; /* optional: keeps stray pointers away from devices */
	struct memory_block {
		uint64_t end; /* 0 if it is empty */
		uint8_t bytes[MEMORY_BLOCK];
	} blocks[MEMORY_BLOCKS];
};

bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size);

/* 0 if it cannot be read. */
uint64_t memory_word(struct memory *memory, uint64_t address);

/* False unless a line of text is there. What does not fit is cut. */
bool memory_text(struct memory *memory, uint64_t address, char *text, size_t size);

bool memory_is_code(const struct memory *memory, uint64_t address);

#endif
