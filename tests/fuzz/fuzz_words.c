/* A stage's words survive quoting, and filling its placeholders never changes their number. */
#include "launch/patterns.h"
#include "launch/placeholders.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_round_trip(const struct words *words)
{
	char *quoted = words_quote(words);
	struct words again = { 0 };

	if (!quoted || words_split(quoted, &again, NULL) || again.count != words->count)
		abort();
	for (size_t i = 0; i < again.count; i++)
		if (strcmp(again.items[i], words->items[i]) != 0)
			abort();
	words_free(&again);
	free(quoted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *command = strndup((const char *)data, size);
	struct launch launch;

	if (!command || launch_init(&launch, NULL) ||
	    patterns_add(&launch, PATTERN_SCRAPE, "rate=(.*)", NULL))
		abort();
	launch.keep_root = true;
	launch.capture = "/run.cbt";
	if (!launch_add_stage(&launch, command, NULL) && !launch_prepare(&launch, NULL)) {
		const struct words *words = &launch.stages.items[1].words;
		size_t count = words->count;

		check_round_trip(words);
		patterns_match(&launch, 0, command);
		if (placeholders_fill(&launch, 1, NULL) || words->count != count)
			abort();
	}
	launch_free(&launch);
	free(command);
	return 0;
}
