#include "cli/commands/launch.h"

#include "cli/message.h"
#include "cli/recording/stages.h"
#include "launch/patterns.h"
#include "launch/placeholders.h"
#include "launch/spawn.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define TEMPORARY_NAME "/capture.cbt"

/* What {stage0.capture} names. It is absolute, since stages may run in another folder. */
struct capture {
	char path[2 * PATH_MAX];
	char folder[PATH_MAX]; /* ours to remove; "" if an -o file serves */
};

static int check_stages(struct launch *launch)
{
	struct cbt_error error;

	if (launch_prepare(launch, &error))
		return say_error(&error) == STATUS_USAGE ? STATUS_USAGE : LAUNCH_FAILED;
	for (size_t i = 0; i < launch->stages.count; i++) {
		bool known = !i || !placeholders_in(launch->stages.items[i].words.items[0]);
		int status = known ? spawn_check(launch, i, &error) : 0;

		if (status) {
			stage_say(launch, i, error.message);
			return status;
		}
	}
	return 0;
}

static int dry_run(const struct launch *launch)
{
	if (launch->switches_user)
		say("as user %u", launch->user.uid);
	if (launch->folder)
		say("in %s", launch->folder);
	VEC_EACH(variable, &launch->variables)
		say("with %s", *variable);
	VEC_EACH(stage, &launch->stages) {
		char *command = words_quote(&stage->words);

		if (!command) {
			say("out of memory");
			return LAUNCH_FAILED;
		}
		puts(command);
		free(command);
	}
	return flush_stdout() ? LAUNCH_FAILED : 0;
}

static bool place_capture(const struct args *args, struct capture *capture)
{
	const char *parent = getenv("TMPDIR");
	char here[PATH_MAX] = "";

	VEC_EACH(path, &args->outputs) {
		const char *extension = strrchr(*path, '.');

		if (!extension || strcasecmp(extension, ".cbt") != 0)
			continue;
		if (**path != '/' && !getcwd(here, sizeof(here)))
			break;
		snprintf(capture->path, sizeof(capture->path), "%s%s%s", here, *here ? "/" : "",
			 *path);
		return true;
	}
	if (!parent || *parent != '/')
		parent = "/tmp";
	snprintf(capture->folder, sizeof(capture->folder), "%s/cbtrace-XXXXXX", parent);
	if (!mkdtemp(capture->folder)) {
		say("cannot make a folder for {stage0.capture} in %s: %m; add -o FILE.cbt", parent);
		capture->folder[0] = '\0';
		return false;
	}
	snprintf(capture->path, sizeof(capture->path), "%s" TEMPORARY_NAME, capture->folder);
	return true;
}

/* Whether the capture is there for the stages to read. */
static bool offer_capture(struct recording *recording, const struct capture *capture,
			  const struct cbt_snapshot *run)
{
	const struct launch *launch = &recording->args->launch;
	struct cbt_error error;

	if (!*capture->folder)
		return !recording->output.files_failed;
	if (cbt_snapshot_save(run, recording->args->render, capture->path, &error) ||
	    (launch->switches_user && chown(capture->folder, launch->user.uid, launch->user.gid) &&
	     fail(&error, "cannot give %s to the user: %m", capture->folder))) {
		say_error(&error);
		return false;
	}
	return true;
}

static int run_later_stages(struct recording *recording, struct stage_end end)
{
	struct launch *launch = &recording->args->launch;
	struct cbt_error error;
	size_t stage = 1;

	for (; stage < launch->stages.count; stage++) {
		end.cancelled |= signals_take(recording->signals.stop) != 0;
		if (end.status || end.cancelled)
			break;
		if (placeholders_fill(launch, stage, &error)) {
			stage_say(launch, stage, error.message);
			return LAUNCH_FAILED;
		}
		end = stage_run(recording, stage);
	}
	if (stage < launch->stages.count)
		say("%s; stage %zu%s did not start", end.cancelled ? "cancelled" : "stopped", stage,
		    stage + 1 < launch->stages.count ? " and those after it" : "");
	return end.status;
}

static void warn_of_unmatched_keys(const struct launch *launch)
{
	for (size_t i = 0; i < launch->patterns.count; i++) {
		const char *key = launch->patterns.items[i].key;
		uint64_t skipped = 0;

		VEC_EACH(stage, &launch->stages) {
			skipped += stage->skipped_lines;
			if (stage->values[i])
				key = NULL;
		}
		if (key)
			say("warning: no line matched --scrape %s%s", key,
			    patterns_skipped_note(skipped).text);
	}
}

/* People read the report before the later stages run; a document must hold their statuses. */
static int finish(struct recording *recording, const struct capture *capture,
		  struct cbt_snapshot *run, struct stage_end end)
{
	struct launch *launch = &recording->args->launch;
	struct output *output = &recording->output;
	struct cbt_error error;
	int status, own;

	output_save(output, run);
	if (output->for_programs)
		recording_end_trace(recording);
	else
		recording_print_last(recording, run);
	if (launch->needs_capture && !end.status && !offer_capture(recording, capture, run))
		end.status = LAUNCH_FAILED;
	status = run_later_stages(recording, end);
	if (launch->stages.count > 1) {
		recording->failed |= stages_record(launch, run, &error) && say_error(&error);
		output_save(output, run);
	}
	if (output->for_programs)
		recording_print_last(recording, run);
	warn_of_unmatched_keys(launch);
	own = recording_conclude(recording, run);
	if (status)
		return status;
	return own == STATUS_ERROR ? LAUNCH_FAILED : own;
}

static int launch_and_report(struct recording *recording, const struct capture *capture)
{
	struct stage_end end = stage_run(recording, 0);
	struct cbt_snapshot *run;
	int status;

	if (!recording->trace)
		return end.status;
	run = recording_stop(recording);
	status = run ? finish(recording, capture, run, end) : LAUNCH_FAILED;
	cbt_snapshot_free(run);
	return status;
}

int launch_command(struct args *args)
{
	struct launch *launch = &args->launch;
	struct capture capture = { 0 };
	struct recording recording;
	int status = recording_open(&recording, args);

	if (status == STATUS_ERROR)
		status = LAUNCH_FAILED;
	if (!status)
		status = check_stages(launch);
	if (status)
		goto out;
	launch->capture = capture.path;
	if (recording.output.for_programs)
		launch->output_fd = STDERR_FILENO;
	if (args->dry_run)
		status = dry_run(launch);
	else if (launch->needs_capture && !place_capture(args, &capture))
		status = LAUNCH_FAILED;
	else
		status = launch_and_report(&recording, &capture);
	launch->capture = NULL;
	if (*capture.folder) {
		unlink(capture.path);
		rmdir(capture.folder);
	}
out:
	recording_close(&recording);
	return status;
}
