#include "plugins/formats.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MAX_TABLE_WORDS 19
#define MAX_LADSPA_PORTS 65536
#define LADSPA_DIRECTIONS 3
#define VST2_MAGIC 0x56737450 /* "VstP" */

const struct format_facts plugin_formats[PLUGIN_FORMATS] = {
	[PLUGIN_LV2] = { "lv2", { "lv2_descriptor", "lv2_lib_descriptor" }, { 32 }, 64 },
	[PLUGIN_LADSPA] = { "ladspa", { "ladspa_descriptor" }, { 112, 120 }, 152 },
	[PLUGIN_CLAP] = { "clap", { "clap_entry" }, { 72 }, 0 },
	[PLUGIN_VST2] = { "vst2", { "VSTPluginMain", "main" }, { 120, 128 }, 0 },
	[PLUGIN_VST3] = { "vst3", { "GetPluginFactory" }, { 72 }, 0 },
};

static bool are_code(const struct memory *memory, const uint64_t *words, size_t first, size_t last)
{
	for (size_t i = first; i <= last; i++)
		if (!memory_is_code(memory, words[i]))
			return false;
	return true;
}

/* URI, instantiate, connect_port, activate, run. */
static bool read_lv2(struct memory *memory, const uint64_t *words, struct plugin_table *table)
{
	table->instantiate = words[1];
	return are_code(memory, words, 1, 2) && !memory_is_code(memory, words[3]) == !words[3] &&
	       memory_text(memory, words[0], table->id, sizeof(table->id)) &&
	       strchr(table->id, ':');
}

/* Number, label, properties, name, maker, copyright, four of ports, data, instantiate, connect. */
static bool read_ladspa(struct memory *memory, const uint64_t *words, struct plugin_table *table)
{
	uint32_t first_port;

	table->instantiate = words[11];
	if (words[0] > UINT32_MAX || (uint32_t)words[2] > UINT8_MAX ||
	    words[6] > MAX_LADSPA_PORTS || !are_code(memory, words, 11, 12) ||
	    !memory_read(memory, words[7], &first_port, sizeof(first_port)) ||
	    !(first_port & LADSPA_DIRECTIONS) || first_port > UINT8_MAX)
		return false;
	memory_text(memory, words[3], table->name, sizeof(table->name));
	return memory_text(memory, words[1], table->id, sizeof(table->id));
}

/* Descriptor, data, and ten functions. The descriptor has a version of 12 bytes, id and name. */
static bool read_clap(struct memory *memory, const uint64_t *words, struct plugin_table *table)
{
	uint64_t descriptor[4];

	if (!are_code(memory, words, 2, 4) ||
	    !memory_read(memory, words[0], descriptor, sizeof(descriptor)) ||
	    (uint32_t)descriptor[0] != 1)
		return false;
	memory_text(memory, descriptor[3], table->name, sizeof(table->name));
	return memory_text(memory, descriptor[2], table->id, sizeof(table->id));
}

/* An AEffect has no name, and its id is a number that mostly spells four letters. */
static bool read_vst2(struct memory *memory, const uint64_t *words, struct plugin_table *table)
{
	uint32_t id = (uint32_t)words[14];

	for (int i = 0; id && i < 4; i++) {
		table->id[i] = (char)(id >> (24 - 8 * i));
		if (!isprint((unsigned char)table->id[i]) || table->id[i] & 0x80) {
			snprintf(table->id, sizeof(table->id), "%" PRIu32, id);
			break;
		}
	}
	return (uint32_t)words[0] == VST2_MAGIC && are_code(memory, words, 1, 1);
}

static bool read_vst3(struct memory *memory, const uint64_t *words, struct plugin_table *table)
{
	(void)table;
	return are_code(memory, words, 0, 10);
}

bool plugin_table_read(struct memory *memory, enum plugin_format format, uint64_t address,
		       struct plugin_table *table)
{
	static const struct {
		size_t words;
		bool (*read)(struct memory *, const uint64_t *, struct plugin_table *);
	} readers[PLUGIN_FORMATS] = {
		[PLUGIN_LV2] = { 5, read_lv2 },	   [PLUGIN_LADSPA] = { 16, read_ladspa },
		[PLUGIN_CLAP] = { 10, read_clap }, [PLUGIN_VST2] = { 17, read_vst2 },
		[PLUGIN_VST3] = { 11, read_vst3 },
	};
	uint64_t words[MAX_TABLE_WORDS];

	*table = (struct plugin_table){ .format = format };
	if (!memory_read(memory, address, words, readers[format].words * sizeof(*words)))
		return false;
	for (size_t i = 0; i < PROCESS_FUNCTIONS; i++) {
		unsigned slot = plugin_formats[format].slots[i];

		if (slot && memory_is_code(memory, words[slot / sizeof(*words)]))
			table->process[i] = words[slot / sizeof(*words)];
	}
	return table->process[0] && readers[format].read(memory, words, table);
}
