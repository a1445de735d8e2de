/* OBS brackets its work with named scopes of its own profiler. */
#include "frameworks/framework.h"
#include "frameworks/obs_frames.h"
#include "plan/values.h"

#include <string.h>

/* A root that registered before we came shows its period in its name, as in "tick(25 ms)". */
static uint64_t period_of_name(const char *name)
{
	const char *open = strrchr(name, '(');
	size_t length = open ? strspn(++open, "0123456789.,") : 0;
	char time[32], *comma;
	uint64_t ns;

	if (!length || length > 20 ||
	    (strcmp(open + length, "\u00a0ms)") != 0 && strcmp(open + length, " ms)") != 0))
		return 0;
	snprintf(time, sizeof(time), "%.*sms", (int)length, open);
	/* OBS prints the number in the user's locale. */
	comma = strchr(time, ',');
	if (comma)
		*comma = '.';
	return parse_time(time, &ns, NULL) ? 0 : ns;
}

/* A video thread that is behind never leaves its root, so to a late attach its child is one. */
static const char *pacer_of_name(const char *name)
{
	return !strncmp(name, "video_thread(", strlen("video_thread(")) ||
			       !strcmp(name, "receive_video")
		       ? "obs_graphics_thread("
		       : NULL;
}

static const struct hook hooks[] = {
	{ "obs_output_start", .only_tells = true, .on_return = obs_frames_start_output },
	{ "obs_output_signal_stop",
	  { 0, 1 },
	  .only_tells = true,
	  .on_call = obs_frames_stop_output },
	{ "blog", { 1, 2, 3 }, .only_tells = true, .on_call = obs_frames_read_log },
	/* The status bar asks this of a stream that began before we came. */
	{ "obs_output_get_frames_dropped", .is_busy = true, .only_tells = true,
	  .on_call = obs_frames_add_output },
	{ 0 },
};

static const struct scope_functions profiler = {
	.start = "profile_start",
	.end = "profile_end",
	.set_period = "profile_register_root",
	.period_of_name = period_of_name,
	.pacer_of_name = pacer_of_name,
};

const struct framework framework_obs = {
	.preset = "obs",
	.title = "OBS",
	.libraries = NAMES("libobs.so"),
	.exclusive = true,
	.hooks = hooks,
	.scopes = &profiler,
	.count_frames = obs_frames_count,
	.state_size = sizeof(struct obs_frames),
};
