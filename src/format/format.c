#include "format/format.h"

#include "format/csv/read.h"
#include "format/csv/write.h"
#include "format/folded/read.h"
#include "format/folded/write.h"
#include "format/io/gzip.h"
#include "format/json/read.h"
#include "format/json/write.h"
#include "format/perfetto/write.h"
#include "format/plain_locale.h"
#include "format/pprof/write.h"
#include "format/prometheus.h"
#include "format/text/write.h"
#include "format/web/flame.h"
#include "format/web/html.h"

#include <string.h>
#include <strings.h>

/* Folded stacks are the hardest to recognise, so they come after JSON and CSV. */
const struct format formats[] = {
	{ .name = "text", .extension = ".txt", .write = text_write },
	{ .name = "json",
	  .extension = ".json",
	  .write = json_write,
	  .detect = json_detect,
	  .read = json_read },
	{ .name = "capture", .extension = ".cbt", .gzipped = true, .write = capture_write },
	{ .name = "csv",
	  .extension = ".csv",
	  .write = csv_write,
	  .detect = csv_detect,
	  .read = csv_read },
	{ .extension = ".csv.gz", .gzipped = true, .write = csv_write },
	{ .name = "pprof", .extension = ".pb.gz", .gzipped = true, .write = pprof_write },
	{ .name = "svg", .extension = ".svg", .write = svg_write },
	{ .name = "html", .extension = ".html", .write = html_write },
	{ .name = "perfetto", .extension = ".trace.json", .write = perfetto_write },
	{ .name = "prometheus", .extension = ".prom", .write = prometheus_write },
	{ .name = "folded",
	  .extension = ".folded",
	  .write = folded_write,
	  .detect = folded_detect,
	  .read = folded_read },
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

int format_write(const struct format *format, const struct cbt_snapshot *snapshot,
		 const struct cbt_render_options *options, FILE *out, const char *name,
		 struct cbt_error *error)
{
	FILE *stream;
	locale_t previous;
	bool broken;
	int result;

	if (snapshot->origin == ORIGIN_OBS_LOG && format->write != text_write)
		return format_fail_log(format->name ?: "csv", error);
	stream = format->gzipped ? gzip_open(out) : out;
	if (!stream)
		return fail_memory(error);
	previous = plain_locale_enter();
	result = previous ? format->write(snapshot, options, stream, error) : fail_memory(error);
	plain_locale_leave(previous);
	broken = fflush(stream) || ferror(stream);
	if (stream != out)
		broken |= fclose(stream) || fflush(out) || ferror(out);
	return broken ? fail(error, "cannot write %s: %m", name) : result;
}

int format_fail_log(const char *what, struct cbt_error *error)
{
	return fail(error,
		    "an OBS log has only summary figures, so it gives -f tree and -f summary but "
		    "not %s; use the CSV in OBS's profiler_data folder, or trace OBS",
		    what);
}

int format_fail_tree(bool too_many, struct cbt_error *error)
{
	if (too_many)
		return fail(error, "it has more callbacks than the limit of %d; split it",
			    TREE_MAX_NODES);
	return fail(error, "its tree is deeper than the limit of %d levels; remove the deepest",
		    TREE_MAX_DEPTH);
}
