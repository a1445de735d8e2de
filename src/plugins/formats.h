/* The five plug-in formats: what a file exports, and the table that holds a process function. */
#ifndef PLUGINS_FORMATS_H
#define PLUGINS_FORMATS_H

#include "plugins/memory.h"

enum plugin_format {
	PLUGIN_LV2,
	PLUGIN_LADSPA,
	PLUGIN_CLAP,
	PLUGIN_VST2,
	PLUGIN_VST3,
	PLUGIN_FORMATS
};

#define FORMAT_EXPORTS 2
#define PROCESS_FUNCTIONS 2
#define PLUGIN_TEXT 256

/* What a descriptor, an AEffect or a vtable says. Addresses are those in memory. */
struct plugin_table {
	enum plugin_format format;
	uint64_t process[PROCESS_FUNCTIONS];	 /* either may be 0 */
	uint64_t instantiate;			 /* where the table is a descriptor */
	char id[PLUGIN_TEXT], name[PLUGIN_TEXT]; /* either may be empty */
};

struct format_facts {
	const char *name; /* as JSON has it */
	const char *exports[FORMAT_EXPORTS];
	unsigned slots[PROCESS_FUNCTIONS]; /* the offsets of the process functions; 0 for none */
	unsigned descriptor_size;	   /* 0 if the table belongs to an instance */
};

extern const struct format_facts plugin_formats[PLUGIN_FORMATS];

/* False if what is at ADDRESS cannot be such a table. VST3's is any vtable that is long enough. */
bool plugin_table_read(struct memory *memory, enum plugin_format format, uint64_t address,
		       struct plugin_table *table);

#endif
