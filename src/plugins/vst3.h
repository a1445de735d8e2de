/* Tells VST3's IAudioProcessor from the other interfaces of a plug-in. */
#ifndef PLUGINS_VST3_H
#define PLUGINS_VST3_H

#include "plugins/memory.h"

#define VST3_ID_BYTES 16

/* Whether the interface id at ADDRESS is that of IAudioProcessor. */
bool vst3_is_processor_id(struct memory *memory, uint64_t address);

/* By the C++ type information before the vtable. */
bool vst3_has_processor_type(struct memory *memory, uint64_t vtable);

/* For a vtable that was filled in on the heap: no other interface of a plug-in has its length. */
bool vst3_has_processor_length(struct memory *memory, uint64_t vtable);

#endif
