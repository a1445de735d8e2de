#include "frameworks/ffmpeg_live.h"

#include "frameworks/framework.h"
#include "frameworks/table.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_COMMAND 65536

static bool is_one_of(const char *name, size_t length, const char *const *names)
{
	for (; *names; names++)
		if (strlen(*names) == length && !strncmp(*names, name, length))
			return true;
	return false;
}

static bool has_player(const struct process *process)
{
	VEC_EACH(mapping, &process->mappings) {
		const char *name = mapping->module ? module_name(mapping->module) : "";

		if (is_one_of(name, strcspn(name, "."),
			      NAMES("mpv", "libmpv", "ffplay", "mplayer", "libvlc", "kodi")))
			return true;
	}
	return false;
}

/* SIGN, unless the command line says otherwise. */
static const char *sign_of_command(const struct process *process, const char *sign)
{
	int fd = openat(process->proc_fd, "cmdline", O_RDONLY | O_CLOEXEC);
	char *words = calloc(1, LONGEST_COMMAND + 2);
	ssize_t size = fd < 0 || !words ? 0 : read(fd, words, LONGEST_COMMAND);

	for (ssize_t at = 0; at < size; at += (ssize_t)strlen(words + at) + 1) {
		const char *word = words + at;

		if (!strcmp(word, "-re"))
			sign = "it was started with -re";
		else if (!strcmp(word, "-readrate") &&
			 strtod(word + sizeof("-readrate"), NULL) == 1)
			sign = "it was started with -readrate 1";
		else if (!strcmp(word, "--untimed") || !strncmp(word, "--o=", 4))
			sign = NULL; /* mpv then runs as fast as it can */
	}
	free(words);
	if (fd >= 0)
		close(fd);
	return sign;
}

static bool is_live_source(const struct stage_sighting *stage, const char *url)
{
	return stage->call == CALL_DEMUXER &&
	       (is_one_of(stage->name, strcspn(stage->name, ","),
			  NAMES("video4linux2", "x11grab", "kmsgrab", "fbdev", "decklink", "alsa",
				"pulse", "jack", "oss", "rtsp", "rtp", "sdp", "live_flv")) ||
		(strchr(url, ':') &&
		 is_one_of(url, strcspn(url, ":"),
			   NAMES("udp", "rtp", "srt", "rist", "rtmp", "rtmps"))));
}

bool ffmpeg_filter_keeps_time(const char *name)
{
	return is_one_of(name, strlen(name), NAMES("realtime", "arealtime"));
}

static bool sleeps_to_keep_time(const struct stage_sighting *stage)
{
	if (stage->call == CALL_MUXER)
		return is_one_of(stage->name, strcspn(stage->name, ","),
				 NAMES("alsa", "pulse", "oss", "sndio", "decklink"));
	return stage->call >= CALL_FILTER && ffmpeg_filter_keeps_time(stage->name);
}

bool ffmpeg_was_started_live(const struct process *process)
{
	return sign_of_command(process, NULL);
}

void ffmpeg_look_for_live_signs(struct framework_use *use, const struct stage_sighting *stage,
				const char *url)
{
	struct live_sign sign = { .pid = use->process->pid };
	char text[2 * STAGE_NAME_SIZE];

	if (sleeps_to_keep_time(stage)) {
		snprintf(text, sizeof(text), "%s keeps time", stage->name);
		sign.instance = stage->instance;
		sign.evidence = plan_keep_text(use->plan, text);
	} else if (!use->keeps_time && is_live_source(stage, url)) {
		sign.evidence = "its source is live";
	} else if (!use->keeps_time) {
		sign.evidence = sign_of_command(use->process,
						has_player(use->process) ? "it is a player" : NULL);
	}
	if (!sign.evidence)
		return;
	use->keeps_time = true;
	use->plan->out_of_memory |= !VEC_APPEND(&use->plan->live_signs, &sign, 1);
}
