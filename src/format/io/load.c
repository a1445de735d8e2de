#include "format/io/load.h"

#include "format/io/input.h"
#include "format/obs_log/read.h"
#include "format/plain_locale.h"

static int read_by_content(struct cbt_snapshot *snapshot, struct input *input,
			   struct cbt_error *error)
{
	if (!input->head_size)
		return fail(error, "it is empty; check that the run that wrote it ended well");
	/* It is only read, so it has no row among the formats. */
	if (obs_log_detect(input->head))
		return obs_log_read(snapshot, input->file, error);
	for (size_t i = 0; i < format_count; i++)
		if (formats[i].detect && formats[i].detect(input->head))
			return formats[i].read(snapshot, input->file, error);
	return fail(error,
		    "it is not a cbtrace capture or JSON report, OBS's log or profiler CSV, or "
		    "folded stacks; record a capture with -o FILE.cbt");
}

int load_descriptor(struct cbt_snapshot *snapshot, int fd, struct cbt_error *error)
{
	locale_t previous = plain_locale_enter();
	struct input *input = input_open(fd);
	int result =
		input && previous ? read_by_content(snapshot, input, error) : fail_memory(error);

	/* A reader sees a broken stream only as an early end. */
	if (input && input->fault.status)
		result = fail(error, "%s", input->fault.message);
	if (snapshot->out_of_memory)
		result = fail_memory(error);
	if (input)
		input_close(input);
	plain_locale_leave(previous);
	return result;
}
