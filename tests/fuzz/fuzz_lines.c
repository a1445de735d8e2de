/* Lines hold no escape or line end, and do not depend on how the output was cut into reads. */
#include "launch/lines.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_to_digest(void *context, const char *line)
{
	uint64_t *digest = context;

	if (strlen(line) > LINE_LIMIT || strpbrk(line, "\033\r\n"))
		abort();
	do
		*digest = *digest * 31 + (unsigned char)*line + 1;
	while (*line++);
}

static uint64_t digest_in_steps(const char *bytes, size_t size, size_t step)
{
	uint64_t digest = 0;
	struct lines lines = { .on_line = add_to_digest, .context = &digest };

	for (size_t at = 0; at < size; at += step)
		lines_feed(&lines, bytes + at, size - at < step ? size - at : step);
	lines_end(&lines);
	return digest + lines.skipped;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *bytes = (const char *)data;

	if (digest_in_steps(bytes, size, size) != digest_in_steps(bytes, size, 3))
		abort();
	return 0;
}
