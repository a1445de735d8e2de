/* Every option takes or refuses any text, and a name that is accepted can be matched. */
#include "frameworks/table.h"
#include "plan/names.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void match_names(const char *name, const char *text)
{
	const struct symbol symbols[] = { { .name = "_ZN5synth5Voice4playEPfi.isra.0" },
					  { .name = strncmp(text, "_", 1) != 0 ? text : "" } };
	struct pattern pattern;

	pattern_init(&pattern, name);
	for (size_t i = 0; i < ARRAY_LENGTH(symbols); i++)
		pattern_match(&pattern, &symbols[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const names[] = { "callback", "mark-on", "period",  "deadline",
					     "key",	 "bytes",   "preset",  "audit",
					     "sample",	 "exit",    "instance" };
	struct cbt_options *options = cbt_options_new();
	char *text = strndup((const char *)data, size);

	if (!options || !text || cbt_options_set(options, "callback", "process", NULL))
		abort();
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		struct cbt_error error = { 0 };

		if (cbt_options_set(options, names[i], text, &error) &&
		    (error.status != CBT_BAD_USAGE || strchr(error.message, '\n')))
			abort();
	}
	VEC_EACH(spec, &options->specs)
		if (spec->name)
			match_names(spec->name, text);
	framework_of_preset("obs")->scopes->period_of_name(text);
	cbt_options_free(options_copy(options));
	cbt_options_free(options);
	free(text);
	return 0;
}
