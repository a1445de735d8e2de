/* Rendering to a stream and saving to a path. */
#include "format/io/output.h"
#include "format/junit.h"

#include <string.h>

static const struct cbt_render_options defaults;

static const struct format *chosen_format(const struct cbt_render_options *options)
{
	return options && options->format ? options->format : format_named("text");
}

const char *cbt_render_format(const struct cbt_render_options *options)
{
	return options && options->format ? options->format->name : "text";
}

enum cbt_output_kind cbt_render_output_kind(const struct cbt_render_options *options)
{
	if (!options || !options->format)
		return CBT_OUTPUT_TEXT;
	return options->format->gzipped ? CBT_OUTPUT_BINARY : CBT_OUTPUT_MACHINE;
}

int cbt_snapshot_render(const struct cbt_snapshot *snapshot,
			const struct cbt_render_options *options, FILE *out,
			struct cbt_error *error)
{
	return format_write(chosen_format(options), snapshot, options ?: &defaults, out,
			    "the report", error);
}

static int fail_extension(const char *path, struct cbt_error *error)
{
	char known[256] = "";

	if (!strcmp(path, "-"))
		return fail_usage(error,
				  "'-' is no file name; -f FORMAT writes to standard output");
	for (size_t i = 0, used = 0; i < format_count && used < sizeof(known); i++)
		used += snprintf(known + used, sizeof(known) - used, " %s", formats[i].extension);
	return fail_usage(error, "cannot tell a format from the name '%s'; end it in one of%s",
			  path, known);
}

static int find_output(struct output *output, const char *path,
		       const struct cbt_render_options *options, struct cbt_error *error)
{
	int result = output_find(output, path, options, error);

	if (!format_of_path(path) && !output->in_place && !output->is_folder)
		return fail_extension(path, error);
	return result;
}

int cbt_check_output(const char *path, struct cbt_error *error)
{
	struct output output;
	int result = find_output(&output, path, NULL, error) ?: output_check(&output, error);

	output_close(&output);
	return result;
}

int cbt_snapshot_save(const struct cbt_snapshot *snapshot, const struct cbt_render_options *options,
		      const char *path, struct cbt_error *error)
{
	struct cbt_render_options for_file = options ? *options : defaults;
	const struct format *format = format_of_path(path);
	struct output output;
	bool failed;

	for_file.colour = false;
	for_file.length = LENGTH_FULL;
	if (format) {
		for_file.sections = 0;
		for_file.one_line = false;
	}
	failed = find_output(&output, path, &for_file, error) ||
		 output_open(&output, &for_file, error) ||
		 format_write(format ?: chosen_format(options), snapshot, &for_file, output.file,
			      path, error) ||
		 output_commit(&output, error);
	output_close(&output);
	return failed ? -1 : 0;
}

int cbt_gate_save_junit(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
			const struct cbt_render_options *options, const char *path,
			struct cbt_error *error)
{
	struct output output;
	bool failed = output_find(&output, path, snapshot ? options ?: &defaults : NULL, error);

	if (!failed && !snapshot)
		failed = output_check(&output, error);
	else if (!failed)
		failed = output_open(&output, options ?: &defaults, error) ||
			 junit_write(gate, snapshot, output.file, error) ||
			 output_commit(&output, error);
	output_close(&output);
	return failed ? -1 : 0;
}
