/* Folded stacks: "outer;inner WEIGHT", in wall nanoseconds. */
#include "format/folded/write.h"

#include "format/profile/lines.h"

#include <inttypes.h>
#include <string.h>

/* The format has no escapes, so a name's semicolons become colons. */
static void write_name(const char *name, FILE *out)
{
	for (const char *end; (end = strchr(name, ';')); name = end + 1) {
		fwrite(name, 1, (size_t)(end - name), out);
		fputc(':', out);
	}
	fputs(name, out);
}

int folded_write(const struct cbt_snapshot *snapshot, const struct cbt_render_options *options,
		 FILE *out, struct cbt_error *error)
{
	enum measure measure = main_measure(snapshot);
	struct lines lines;

	(void)options;
	if (!lines_build(&lines, snapshot)) {
		lines_free(&lines);
		return fail_memory(error);
	}
	VEC_EACH(line, &lines.list) {
		if (!line->weights.of[measure])
			continue;
		for (size_t i = 0; i < line->depth; i++) {
			write_name(lines.profile.names.items[line->steps[i].name], out);
			fputc(i + 1 < line->depth ? ';' : ' ', out);
		}
		fprintf(out, "%" PRIu64 "\n", line->weights.of[measure]);
	}
	lines_free(&lines);
	return 0;
}
