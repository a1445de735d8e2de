/* Which class each VST3 instance has, from what its host asks of the factory. */
#ifndef DISCOVER_PLUGINS_COMPONENTS_H
#define DISCOVER_PLUGINS_COMPONENTS_H

#include "discover/plugins/host.h"

/* Starts zeroed. All addresses below are in the host. */
struct components {
	struct table classes; /* by file and id */
	struct table objects; /* the latest at each address */
};

void components_free(struct components *components);

/* The factory has described a class at INFO. */
void components_add_class(struct components *components, const struct plugin_host *host,
			  const struct plugin_file *file, uint64_t info, bool is_wide);

/* It has made COMPONENT, of the class whose id is at CLASS_ID. */
void components_add(struct components *components, const struct plugin_host *host,
		    const struct plugin_file *file, uint64_t class_id, uint64_t component);

/* COMPONENT, which is 0 if unknown, has given out PROCESSOR. It may do that any number of times. */
void components_add_processor(struct components *components, const struct plugin_host *host,
			      struct plugin_file *file, uint64_t component, uint64_t processor);

#endif
