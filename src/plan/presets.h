/* Putting the table of frameworks to work. */
#ifndef PLAN_PRESETS_H
#define PLAN_PRESETS_H

#include "plan/state.h"

void presets_add_modules(struct plan *plan, struct process *process, const struct modules *fresh);

/* After a watch: looks for the callbacks of streams that began before we came. */
void presets_find_callbacks(struct plan *plan, struct process *process);

/* With no options: a framework was found that times all its threads itself. */
bool presets_are_exclusive(const struct plan *plan);

/* With no options: callbacks of a framework without cycles were found, and no other is there. */
bool presets_have_callbacks_only(const struct plan *plan);

/* Calls VISIT with each word of MAPPING's initialised and zeroed data, and its address. */
void presets_scan_data(struct plan *plan, struct process *process, const struct mapping *mapping,
		       void (*visit)(struct plan *plan, struct process *process, uint64_t address,
				     uint64_t word));

/* The code behind rows of the table. */
void obs_add_probes(struct plan *plan, struct module *library);
void lws_read_memory(struct plan *plan, struct process *process, const struct mapping *mapping);
void lws_read_argument(struct plan *plan, struct process *process, uint64_t argument);
void portaudio_read_memory(struct plan *plan, struct process *process,
			   const struct mapping *mapping);
void portaudio_read_stream(struct plan *plan, struct process *process, uint64_t stream);

extern const struct key_scheme lws_reasons;

#endif
