#include "frameworks/table.h"

#include <string.h>
#include <strings.h>

/* Nearest to the application first: that is the order of their threads in a report. */
#define FRAMEWORKS(ROW)                                                                            \
	ROW(obs)                                                                                   \
	ROW(lws)                                                                                   \
	ROW(portaudio)                                                                             \
	ROW(alsa)                                                                                  \
	ROW(pulseaudio)                                                                            \
	ROW(jack)                                                                                  \
	ROW(pipewire)                                                                              \
	ROW(plugins)                                                                               \
	ROW(gstreamer)                                                                             \
	ROW(ffmpeg)

#define DECLARE(name) extern const struct framework framework_##name;
#define POINT_AT(name) &framework_##name,

FRAMEWORKS(DECLARE)

static const struct framework *const frameworks[] = { FRAMEWORKS(POINT_AT) };

const struct framework *framework_at(size_t rank)
{
	return rank < ARRAY_LENGTH(frameworks) ? frameworks[rank] : NULL;
}

size_t framework_rank(const struct framework *framework)
{
	size_t rank = 0;

	while (rank < ARRAY_LENGTH(frameworks) && frameworks[rank] != framework)
		rank++;
	return rank;
}

const struct framework *framework_of_preset(const char *name)
{
	FRAMEWORKS_EACH(framework)
		if (framework->preset && strcasecmp(name, framework->preset) == 0)
			return framework;
	return NULL;
}

bool module_name_starts(const struct module *module, const char *start)
{
	return module && start && strncmp(module_name(module), start, strlen(start)) == 0;
}

const struct framework *framework_of_module(const struct module *module)
{
	FRAMEWORKS_EACH(framework)
		for (const char *const *library = framework->libraries; *library; library++)
			if (!framework->add_stages && module_name_starts(module, *library))
				return framework;
	return NULL;
}
