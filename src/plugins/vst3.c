#include "plugins/vst3.h"

#include <stdio.h>
#include <string.h>

#define PROCESSOR_SLOTS 11
#define COMPONENT_SLOTS 14
#define PROCESSOR_TYPE "N9Steinberg3Vst15IAudioProcessorE"
#define MAX_SLOTS 256
#define MAX_TYPES 128
#define MAX_OBJECT_BYTES (1 << 24)
#define VIRTUAL_BASE 1
#define NAME_UNITS 64
#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00

/* The head of all three kinds of class information. */
struct class_info {
	uint8_t id[VST3_ID_BYTES];
	int32_t cardinality;
	char category[32];
	union {
		char name[NAME_UNITS];
		uint16_t wide_name[NAME_UNITS];
	};
};

/* The C library's conversions depend on the locale. TEXT has room for three bytes a unit. */
static void utf16_to_utf8(const uint16_t units[NAME_UNITS], char *text)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };

	for (size_t i = 0; i < NAME_UNITS && units[i]; i++) {
		uint32_t code = units[i];
		int more;

		if (code >> 10 == HIGH_SURROGATE >> 10 && i + 1 < NAME_UNITS &&
		    units[i + 1] >> 10 == LOW_SURROGATE >> 10)
			code = 0x10000 + ((code & 0x3ff) << 10 | (units[++i] & 0x3ff));
		more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
		*text++ = (char)(leads[more] | code >> 6 * more);
		while (more--)
			*text++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	}
	*text = '\0';
}

bool vst3_read_class(struct memory *memory, uint64_t address, bool is_wide,
		     struct vst3_class *class)
{
	struct class_info info;

	if (!memory_read(memory, address, &info, sizeof(info) - (is_wide ? 0 : NAME_UNITS)) ||
	    strncmp(info.category, "Audio Module Class", sizeof(info.category)) != 0)
		return false;
	memcpy(class->id, info.id, sizeof(info.id));
	if (is_wide)
		utf16_to_utf8(info.wide_name, class->name);
	else
		snprintf(class->name, sizeof(class->name), "%.*s", NAME_UNITS, info.name);
	return true;
}

void vst3_name_table(struct plugin_table *table, const struct vst3_class *class)
{
	for (size_t i = 0; i < VST3_ID_BYTES; i++)
		snprintf(table->id + 2 * i, 3, "%02X", class->id[i]);
	memcpy(table->name, class->name, sizeof(table->name));
}

uint64_t vst3_whole_object(struct memory *memory, uint64_t interface)
{
	uint64_t offset = -memory_word(memory, memory_word(memory, interface) - 16);

	return offset < MAX_OBJECT_BYTES ? interface - offset : interface;
}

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

/*
 * With -fno-rtti only the shape is left. A class's vtables lie in the order of its bases, and
 * Steinberg's kit and JUCE both put IAudioProcessor right after IComponent.
 */
static bool follows_component(struct memory *memory, uint64_t vtable, uint64_t offset)
{
	uint64_t before = vtable - 16;
	int slots = 0;

	while (slots < MAX_SLOTS && memory_is_code(memory, memory_word(memory, before - 8))) {
		before -= 8;
		slots++;
	}
	/* A first base's vtable also has the class's own functions. */
	return offset && !memory_word(memory, before - 8) &&
	       -memory_word(memory, before - 16) == offset - 8 &&
	       (offset == 8 ? slots >= COMPONENT_SLOTS : slots == COMPONENT_SLOTS) &&
	       vst3_has_processor_length(memory, vtable);
}

bool vst3_has_processor_type(struct memory *memory, uint64_t vtable)
{
	uint64_t offset = -memory_word(memory, vtable - 16), type = memory_word(memory, vtable - 8);
	int budget = MAX_TYPES;

	return offset < MAX_OBJECT_BYTES && (type ? has_base_at(memory, type, offset, &budget)
						  : follows_component(memory, vtable, offset));
}

bool vst3_has_processor_length(struct memory *memory, uint64_t vtable)
{
	return !memory_is_code(memory, memory_word(memory, vtable - 8)) &&
	       !memory_is_code(memory, memory_word(memory, vtable + 8ULL * PROCESSOR_SLOTS));
}
