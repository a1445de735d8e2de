#include "format/format.h"

#include "format/gzip.h"

#include <locale.h>
#include <string.h>
#include <strings.h>

/* One row a line. Folded stacks are the hardest to recognise, so they come after JSON and CSV. */
const struct format formats[] = {
	{ .name = "json", .extension = ".json", .write = json_write },
	{ .name = "capture", .extension = ".cbt", .gzipped = true, .write = capture_write },
};
const size_t format_count = ARRAY_LENGTH(formats);

const struct format *format_named(const char *name)
{
	for (size_t i = 0; i < format_count; i++)
		if (formats[i].name && !strcasecmp(formats[i].name, name))
			return &formats[i];
	return NULL;
}

const struct format *format_of_path(const char *path)
{
	const struct format *found = NULL;
	size_t length = strlen(path), longest = 0;

	for (size_t i = 0; i < format_count; i++) {
		size_t tail = strlen(formats[i].extension);

		if (tail > longest && tail <= length &&
		    !strcasecmp(path + length - tail, formats[i].extension)) {
			found = &formats[i];
			longest = tail;
		}
	}
	return found;
}

/* The program may have chosen a locale with decimal commas, which no reader expects. */
static int write_with_decimal_points(const struct format *format,
				     const struct cbt_snapshot *snapshot,
				     const struct cbt_render_options *options, FILE *out,
				     struct cbt_error *error)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), previous;
	int result;

	if (!plain)
		return fail_memory(error);
	previous = uselocale(plain);
	result = format->write(snapshot, options, out, error);
	uselocale(previous);
	freelocale(plain);
	return result;
}

int format_write(const struct format *format, const struct cbt_snapshot *snapshot,
		 const struct cbt_render_options *options, FILE *out, const char *name,
		 struct cbt_error *error)
{
	FILE *stream = format->gzipped ? gzip_open(out) : out;
	bool broken;
	int result;

	if (!stream)
		return fail_memory(error);
	result = write_with_decimal_points(format, snapshot, options, stream, error);
	broken = fflush(stream) || ferror(stream);
	if (stream != out)
		broken |= fclose(stream) || fflush(out) || ferror(out);
	return broken ? fail(error, "cannot write %s: %m", name) : result;
}
