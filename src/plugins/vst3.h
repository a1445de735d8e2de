/* VST3's classes, and how to tell IAudioProcessor from the other interfaces of a plug-in. */
#ifndef PLUGINS_VST3_H
#define PLUGINS_VST3_H

#include "plugins/formats.h"

#define VST3_ID_BYTES 16

struct vst3_class {
	uint8_t id[VST3_ID_BYTES];
	char name[PLUGIN_TEXT];
};

/* From a PClassInfo, or a PClassInfoW if IS_WIDE. False unless that class processes audio. */
bool vst3_read_class(struct memory *memory, uint64_t address, bool is_wide,
		     struct vst3_class *class);

/* Gives TABLE the id and name of CLASS. */
void vst3_name_table(struct plugin_table *table, const struct vst3_class *class);

/* The start of the C++ object that has INTERFACE as a base; otherwise, INTERFACE. */
uint64_t vst3_whole_object(struct memory *memory, uint64_t interface);

/* Whether the interface id at ADDRESS is that of IAudioProcessor. */
bool vst3_is_processor_id(struct memory *memory, uint64_t address);

/* By the C++ type information before the vtable, or without any by the vtable before it. */
bool vst3_has_processor_type(struct memory *memory, uint64_t vtable);

/* For a vtable that was filled in on the heap: no other interface of a plug-in has its length. */
bool vst3_has_processor_length(struct memory *memory, uint64_t vtable);

#endif
