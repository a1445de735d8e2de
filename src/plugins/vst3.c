#include "plugins/vst3.h"

#include <string.h>

#define PROCESSOR_SLOTS 11
#define PROCESSOR_TYPE "N9Steinberg3Vst15IAudioProcessorE"
#define MAX_TYPES 128
#define MAX_OBJECT_BYTES (1 << 24)
#define VIRTUAL_BASE 1

bool vst3_is_processor_id(struct memory *memory, uint64_t address)
{
	static const uint8_t wanted[VST3_ID_BYTES] = { 0x42, 0x04, 0x3f, 0x99, 0xb7, 0xda,
						       0x45, 0x3c, 0xa5, 0x69, 0xe7, 0x9d,
						       0x9a, 0xae, 0xc3, 0x3d };
	uint8_t id[VST3_ID_BYTES];

	return memory_read(memory, address, id, sizeof(id)) && !memcmp(id, wanted, sizeof(id));
}

/*
 * Whether the class has IAudioProcessor as a base at OFFSET. After its name, a type's information
 * has its only base, or else flags, a count, and each base with its offset.
 */
static bool has_base_at(struct memory *memory, uint64_t type, uint64_t offset, int *budget)
{
	char name[sizeof(PROCESSOR_TYPE) + 1];
	uint64_t next, count;

	if (--*budget < 0 ||
	    !memory_text(memory, memory_word(memory, type + 8), name, sizeof(name)))
		return false;
	if (!strcmp(name, PROCESSOR_TYPE))
		return !offset;
	next = memory_word(memory, type + 16);
	count = next >> 32;
	if (!count || count > MAX_TYPES || (uint32_t)next > 3)
		return next && has_base_at(memory, next, offset, budget);
	for (uint64_t base = type + 24; count--; base += 16) {
		uint64_t place = memory_word(memory, base + 8);

		if (!(place & VIRTUAL_BASE) && place >> 8 <= offset &&
		    has_base_at(memory, memory_word(memory, base), offset - (place >> 8), budget))
			return true;
	}
	return false;
}

bool vst3_has_processor_type(struct memory *memory, uint64_t vtable)
{
	uint64_t offset = -memory_word(memory, vtable - 16), type = memory_word(memory, vtable - 8);
	int budget = MAX_TYPES;

	return offset < MAX_OBJECT_BYTES && type && has_base_at(memory, type, offset, &budget);
}

bool vst3_has_processor_length(struct memory *memory, uint64_t vtable)
{
	return !memory_is_code(memory, memory_word(memory, vtable - 8)) &&
	       !memory_is_code(memory, memory_word(memory, vtable + 8ULL * PROCESSOR_SLOTS));
}
