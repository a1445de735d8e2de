/* Whatever the reader of folded stacks accepts, the writers of the weighted-stack view can write.
 */
#include "format/folded/read.h"
#include "format/folded/write.h"
#include "format/pprof/write.h"
#include "format/web/flame.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_all(const struct cbt_snapshot *snapshot)
{
	static format_write_fn *const writers[] = { folded_write, pprof_write, svg_write };
	const struct cbt_render_options options = { 0 };
	FILE *out = fopen("/dev/null", "w");

	if (!out)
		abort();
	for (size_t i = 0; i < ARRAY_LENGTH(writers); i++)
		if (writers[i](snapshot, &options, out, NULL))
			abort();
	fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cbt_snapshot *snapshot = snapshot_new();
	char *head = strndup((const char *)data, size);
	FILE *in = size ? fmemopen((void *)data, size, "r") : NULL;

	if (head)
		folded_detect(head);
	if (snapshot && in && !folded_read(snapshot, in, NULL))
		write_all(snapshot);
	if (in)
		fclose(in);
	free(head);
	cbt_snapshot_free(snapshot);
	return 0;
}
