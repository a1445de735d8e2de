#include "plan/options.h"

#include "plan/spec.h"

#include <string.h>

bool options_have_preset(const struct cbt_options *options, const char *preset)
{
	VEC_EACH(chosen, &options->presets)
		if (preset && strcmp(*chosen, preset) == 0)
			return true;
	return false;
}

bool options_want_plugins_only(const struct cbt_options *options)
{
	return !options->specs.count && options->presets.count == 1 &&
	       options_have_preset(options, PLUGINS_PRESET);
}

bool options_add_preset(struct cbt_options *options, const char *preset)
{
	const char **added;

	if (options_have_preset(options, preset))
		return true;
	added = VEC_ADD(&options->presets);
	if (added)
		*added = preset;
	return added != NULL;
}

bool options_add_debug_dir(struct cbt_options *options, const char *path)
{
	char *copy = strdup(path);
	char **added = copy ? VEC_ADD(&options->debug_dirs) : NULL;

	if (added)
		*added = copy;
	else
		free(copy);
	return added != NULL;
}

void options_free(struct cbt_options *options)
{
	if (!options)
		return;
	VEC_EACH(spec, &options->specs)
		spec_free(spec);
	VEC_EACH(mark, &options->marks)
		spec_free(mark);
	VEC_EACH(path, &options->debug_dirs)
		free(*path);
	VEC_FREE(&options->specs);
	VEC_FREE(&options->marks);
	VEC_FREE(&options->presets);
	VEC_FREE(&options->debug_dirs);
	free(options);
}

struct cbt_options *options_copy(const struct cbt_options *options)
{
	struct cbt_options *copy = malloc(sizeof(*copy));
	bool copied = true;

	if (!copy)
		return NULL;
	*copy = *options;
	memset(&copy->specs, 0, sizeof(copy->specs));
	memset(&copy->marks, 0, sizeof(copy->marks));
	memset(&copy->presets, 0, sizeof(copy->presets));
	memset(&copy->debug_dirs, 0, sizeof(copy->debug_dirs));
	VEC_EACH(spec, &options->specs) {
		struct spec *added = VEC_ADD(&copy->specs);

		copied &= added && spec_copy(added, spec);
	}
	VEC_EACH(mark, &options->marks) {
		struct spec *added = VEC_ADD(&copy->marks);

		copied &= added && spec_copy(added, mark);
	}
	VEC_EACH(preset, &options->presets)
		copied &= options_add_preset(copy, *preset);
	VEC_EACH(path, &options->debug_dirs)
		copied &= options_add_debug_dir(copy, *path);
	if (copied)
		return copy;
	options_free(copy);
	return NULL;
}
