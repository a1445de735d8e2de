/* Whatever a reader accepts must render in every format, filter, merge, and load again as JSON. */
#ifndef TESTS_ROUND_TRIP_H
#define TESTS_ROUND_TRIP_H

#include "format/json/read.h"
#include "format/json/write.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline struct cbt_snapshot *read_with(format_read_fn *read, const void *data, size_t size)
{
	struct cbt_snapshot *snapshot = snapshot_new();
	FILE *in = fmemopen((void *)data, size, "r");

	if (read(snapshot, in, NULL)) {
		cbt_snapshot_free(snapshot);
		snapshot = NULL;
	}
	fclose(in);
	return snapshot;
}

static inline char *write_with(format_write_fn *write, const struct cbt_snapshot *snapshot,
			       unsigned sections)
{
	struct cbt_render_options options = { .sections = sections };
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	write(snapshot, &options, out, NULL);
	fclose(out);
	return text;
}

static inline int round_trip(format_read_fn *read, const uint8_t *data, size_t size)
{
	struct cbt_snapshot *first = size ? read_with(read, data, size) : NULL, *second;
	char *json, *again;

	if (!first)
		return 0;
	for (size_t i = 0; i < format_count; i++)
		free(write_with(formats[i].write, first, size % 2 ? SECTION_ALL : 0));
	json = write_with(json_write, first, 0);
	second = read_with(json_read, json, strlen(json));
	if (!second)
		abort();
	again = write_with(json_write, second, 0);
	if (strcmp(json, again) != 0)
		abort();
	cbt_snapshot_filter(second, (const char *[]){ "[a-m]*" }, 1, NULL);
	if (!cbt_snapshot_merge(second, first, NULL))
		free(write_with(json_write, second, 0));
	free(json);
	free(again);
	cbt_snapshot_free(first);
	cbt_snapshot_free(second);
	return 0;
}

#endif
