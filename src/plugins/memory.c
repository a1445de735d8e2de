#include "plugins/memory.h"

#include <string.h>
#include <sys/param.h>

static const struct memory_block *block_at(struct memory *memory, uint64_t start)
{
	struct memory_block *block = &memory->blocks[start / MEMORY_BLOCK % MEMORY_BLOCKS];
	const struct region *region;

	if (block->end && block->end == start + MEMORY_BLOCK)
		return block;
	block->end = 0;
	region = memory->regions ? region_at(memory->regions, start) : NULL;
	if ((region && region->is_shared) ||
	    process_read(memory->process, start, block->bytes, MEMORY_BLOCK) != MEMORY_BLOCK)
		return NULL;
	block->end = start + MEMORY_BLOCK;
	return block;
}

/* Returns the number of bytes read. */
static size_t read_some(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	size_t done = 0;

	if (!address)
		return 0;
	if (memory->image)
		return image_read(memory->image, address, buffer, size);
	while (done < size) {
		size_t skip = (address + done) % MEMORY_BLOCK;
		size_t part = MIN(size - done, MEMORY_BLOCK - skip);
		const struct memory_block *block = block_at(memory, address + done - skip);

		if (!block)
			break;
		memcpy((char *)buffer + done, block->bytes + skip, part);
		done += part;
	}
	return done;
}

bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	return read_some(memory, address, buffer, size) == size;
}

uint64_t memory_word(struct memory *memory, uint64_t address)
{
	uint64_t word;

	return memory_read(memory, address, &word, sizeof(word)) ? word : 0;
}

bool memory_text(struct memory *memory, uint64_t address, char *text, size_t size)
{
	text[read_some(memory, address, text, size - 1)] = '\0';
	for (const char *at = text; *at; at++)
		if ((unsigned char)*at < ' ')
			*text = '\0';
	return *text;
}

bool memory_is_code(const struct memory *memory, uint64_t address)
{
	const struct mapping *mapping;
	uint64_t offset;

	if (memory->image)
		return address && module_file_offset(memory->image->module, address, &offset);
	mapping = process_mapping_at(memory->process, address);
	return mapping && !mapping->gone;
}
