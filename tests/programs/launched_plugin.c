/* A plug-in that runs code while it is being loaded, and allocates in its first call only. */
#include "harness.h"

static float *buffer;

PROBED void plugin_process(void)
{
	if (!buffer)
		buffer = malloc(256 * sizeof(*buffer));
	KEEP(buffer);
}

PROBED void plugin_init(void)
{
	BARRIER();
}

__attribute__((constructor)) static void load(void)
{
	plugin_init();
}
