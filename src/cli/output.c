#include "cli/output.h"

#include "cli/commands.h"
#include "cli/message.h"
#include "launch/wait.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define STALL_MS 1000
#define MAX_SILENT_NAMED 5

static bool wants_colour(void)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(no_colour && *no_colour) && terminal &&
	       strcmp(terminal, "dumb") != 0;
}

int output_set_owner(struct cbt_render_options *options, struct cbt_error *error)
{
	char owner[32];
	uid_t uid;
	gid_t gid;

	if (!user_invoking(&uid, &gid))
		return 0;
	snprintf(owner, sizeof(owner), "%u:%u", uid, gid);
	return cbt_render_options_set(options, "owner", owner, error);
}

static int complete_options(struct args *args, struct cbt_error *error)
{
	if (output_set_owner(args->render, error))
		return -1;
	if (wants_colour() && cbt_render_options_set(args->render, "colour", NULL, error))
		return -1;
	return args->interval_ns ? cbt_render_options_set(args->render, "one-line", NULL, error)
				 : 0;
}

static int check_destinations(const struct output *output, struct cbt_error *error)
{
	const struct args *args = output->args;
	const char *format = cbt_render_format(args->render);

	if (cbt_render_output_kind(args->render) == CBT_OUTPUT_BINARY && isatty(STDOUT_FILENO))
		return fail_usage(error, "-f %s is binary; redirect it, or use -o FILE", format);
	if (args->interval_ns && !output->repeats && !args->outputs.count)
		return fail_usage(error, "-f %s is one document; with -i, use -o FILE", format);
	if (!args->outputs.count && (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return fail(error, "standard output is closed; use -o FILE");
	VEC_EACH(path, &args->outputs)
		if (cbt_check_output(*path, error))
			return -1;
	return 0;
}

int output_prepare(struct output *output, struct args *args)
{
	const char *format = cbt_render_format(args->render);
	bool counters = !strcmp(format, "prometheus");
	struct cbt_error error;

	*output = (struct output){
		.args = args,
		.cancel_fd = -1,
		.to_stdout = args->has_format || !args->outputs.count,
		.for_programs = cbt_render_output_kind(args->render) != CBT_OUTPUT_TEXT,
		.repeats = counters || !strcmp(format, "text") || !strcmp(format, "json"),
		.cumulative = counters || args->cumulative,
		.is_short = !args->has_format && !args->has_callback && isatty(STDOUT_FILENO),
		.stdout_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	if (check_destinations(output, &error) || complete_options(args, &error))
		return say_error(&error);
	return 0;
}

void output_save(struct output *output, const struct cbt_snapshot *snapshot)
{
	bool failed = false;
	struct cbt_error error;

	VEC_EACH(path, &output->args->outputs) {
		if (!cbt_snapshot_save(snapshot, output->args->render, *path, &error))
			continue;
		failed = true;
		if (!output->files_failed)
			say_error(&error);
	}
	output->files_failed = failed;
}

/* False if stdout stays full after a stop signal. */
static bool wait_for_room(const struct output *output)
{
	struct pollfd polled[] = { { .fd = STDOUT_FILENO, .events = POLLOUT },
				   { .fd = output->cancel_fd, .events = POLLIN } };

	poll(polled, 2, -1);
	return poll(polled, 1, STALL_MS) != 0;
}

/* In pieces that cannot block, so that a reader that has stalled does not hold up Ctrl-C. */
static void write_stdout(struct output *output, const char *bytes, size_t size)
{
	while (size && !output->stdout_gone) {
		bool stalled = !wait_for_room(output);
		ssize_t written =
			stalled ? -1
				: write(STDOUT_FILENO, bytes, size < PIPE_BUF ? size : PIPE_BUF);

		if (written >= 0) {
			bytes += written;
			size -= (size_t)written;
		} else if (stalled || (errno != EAGAIN && errno != EINTR)) {
			output->stdout_gone = true;
			output->stdout_failed = stalled || errno != EPIPE;
			if (output->stdout_failed)
				say("cannot write to standard output: %s",
				    stalled ? "nothing is reading it" : strerror(errno));
		}
	}
}

static void print_bytes(struct output *output, const char *bytes, size_t size, bool stands_apart)
{
	pthread_mutex_lock(&output->stdout_lock);
	progress_clear();
	if (output->printed && stands_apart)
		write_stdout(output, "\n", 1);
	write_stdout(output, bytes, size);
	output->printed = true;
	pthread_mutex_unlock(&output->stdout_lock);
}

static void print_report(struct output *output, const struct cbt_snapshot *snapshot, bool as_line)
{
	struct cbt_error error;
	char *bytes = NULL;
	size_t size = 0;
	FILE *memory;
	int result;

	if (!output->to_stdout || output->stdout_gone)
		return;
	if (output->is_short)
		cbt_render_options_set(output->args->render, "length", as_line ? "line" : "screen",
				       NULL);
	memory = open_memstream(&bytes, &size);
	result = memory ? cbt_snapshot_render(snapshot, output->args->render, memory, &error)
			: fail_memory(&error);
	if (memory && fclose(memory))
		result = fail_memory(&error);
	if (result) {
		say_error(&error);
		output->stdout_failed = true;
	} else {
		print_bytes(output, bytes, size, !output->for_programs && !as_line);
	}
	free(bytes);
}

void output_print(struct output *output, const struct cbt_snapshot *snapshot)
{
	print_report(output, snapshot, false);
}

void output_print_interval(struct output *output, const struct cbt_snapshot *snapshot)
{
	print_report(output, snapshot, output->is_short);
}

void output_text(struct output *output, const char *text, size_t size)
{
	if (output->for_programs || output->stdout_gone)
		fwrite(text, 1, size, stderr);
	else
		print_bytes(output, text, size, true);
}

/* This runs on the tracer's thread, which must never wait for a reader. */
static void print_event(struct output *output, const char *text)
{
	struct pollfd room = { .fd = output->for_programs ? STDERR_FILENO : STDOUT_FILENO,
			       .events = POLLOUT };
	struct timespec soon;

	clock_gettime(CLOCK_REALTIME, &soon);
	soon.tv_sec++;
	if (poll(&room, 1, 0) != 1 || pthread_mutex_timedlock(&output->stdout_lock, &soon)) {
		output->events_dropped++;
		return;
	}
	progress_clear();
	dprintf(room.fd, "%s\n", text);
	pthread_mutex_unlock(&output->stdout_lock);
}

void output_notice(void *context, enum cbt_notice_kind kind, const char *text)
{
	if (kind == CBT_NOTICE_EVENT)
		print_event(context, text);
	else
		say("%s%s", kind == CBT_NOTICE_WARNING ? "warning: " : "", text);
}

void output_warn_of_loss(struct output *output, const struct cbt_snapshot *snapshot)
{
	unsigned long long dropped = atomic_exchange(&output->events_dropped, 0);
	uint64_t lost = cbt_snapshot_lost(snapshot), count;
	char reasons[512] = "";
	const char *reason;

	if (dropped)
		say("warning: %llu events were not shown, since their reader was too slow",
		    dropped);
	if (lost > output->lost_warned) {
		for (size_t i = 0; (reason = cbt_snapshot_loss(snapshot, i, &count)); i++) {
			size_t used = strlen(reasons);

			snprintf(reasons + used, sizeof(reasons) - used, "%s%s: %" PRIu64,
				 i ? ", " : "", reason, count);
		}
		say("warning: %" PRIu64 " lost (%s); the summary says what is missing", lost,
		    reasons);
	}
	output->lost_warned = lost;
}

static bool ran_among(const struct cbt_node *node, const char *name)
{
	for (; node; node = cbt_node_next_sibling(node))
		if ((cbt_node_figure(node, CBT_NODE_COUNT) && !strcmp(cbt_node_name(node), name)) ||
		    ran_among(cbt_node_first_child(node), name))
			return true;
	return false;
}

void output_warn_of_silence(const struct cbt_snapshot *snapshot)
{
	const struct cbt_node *root = cbt_snapshot_first_root(snapshot);
	char names[1024] = "";
	size_t silent = 0;

	if (!root)
		say("warning: no callback ran; name one with -c, and see cbtrace list -p PID");
	for (; root; root = cbt_node_next_sibling(root)) {
		size_t used = strlen(names);

		if (!cbt_node_figure(root, CBT_NODE_COUNT) &&
		    !ran_among(cbt_snapshot_first_root(snapshot), cbt_node_name(root)) &&
		    silent++ < MAX_SILENT_NAMED)
			snprintf(names + used, sizeof(names) - used, "%s%s", used ? ", " : "",
				 cbt_node_name(root));
	}
	if (silent > MAX_SILENT_NAMED)
		say("warning: %s and %zu more never ran", names, silent - MAX_SILENT_NAMED);
	else if (silent)
		say("warning: %s never ran", names);
}

int output_report(struct output *output, const struct cbt_snapshot *snapshot)
{
	output_save(output, snapshot);
	output_print(output, snapshot);
	output_warn_of_loss(output, snapshot);
	return output_status(output);
}

int output_status(const struct output *output)
{
	return output->stdout_failed || output->files_failed ? STATUS_ERROR : 0;
}
