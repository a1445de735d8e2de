/* Plug-ins are in no one library, so discover/plugins/ finds them. This row is their preset. */
#include "frameworks/framework.h"

const struct framework framework_plugins = {
	.preset = PLUGINS_PRESET,
	.title = "plug-in",
	.libraries = (const char *const[]){ NULL },
	.has_cycles = true,
};
