/* Only debugfs says these things outright, and it is often unmounted or locked down. */
#include "process/scheduling.h"

#include "process/host.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/btf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define SCHED_DEBUG "/sys/kernel/debug/sched"

enum model {
	MODEL_UNKNOWN,
	MODEL_NONE,
	MODEL_VOLUNTARY,
	MODEL_FULL,
	MODEL_LAZY,
	MODEL_COUNT
};

static const struct {
	const char *name, *option;
} models[MODEL_COUNT] = {
	[MODEL_NONE] = { "none", "CONFIG_PREEMPT_NONE" },
	[MODEL_VOLUNTARY] = { "voluntary", "CONFIG_PREEMPT_VOLUNTARY" },
	[MODEL_FULL] = { "full", "CONFIG_PREEMPT" },
	[MODEL_LAZY] = { "lazy", "CONFIG_PREEMPT_LAZY" },
};

struct build_config {
	enum model chosen;
	bool offered[MODEL_COUNT];
};

struct path {
	char text[PATH_MAX];
};

static struct path join(const char *start, const char *end)
{
	struct path path;

	if (snprintf(path.text, sizeof(path.text), "%s%s", start, end) >= (int)sizeof(path.text))
		path.text[0] = '\0';
	return path;
}

static struct short_line read_line(const char *root, const char *path)
{
	return host_read(join(root, path).text);
}

/* What follows WORD at the start of TEXT, or NULL. */
static const char *after(const char *text, const char *word)
{
	return strncmp(text, word, strlen(word)) ? NULL : text + strlen(word);
}

/* The model whose name TEXT starts with. */
static enum model model_named(const char *text)
{
	for (enum model model = MODEL_NONE; text && model < MODEL_COUNT; model++) {
		const char *rest = after(text, models[model].name);

		if (rest && strchr(") \n", *rest))
			return model;
	}
	return MODEL_UNKNOWN;
}

/* The log forgets its oldest lines first, so the last such line that it has is in force. */
static enum model model_in_log(const char *root)
{
	int fd = open(join(root, "/dev/kmsg").text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	enum model model = MODEL_UNKNOWN;
	char record[8192];

	if (fd < 0)
		return model;
	/* One record a read; EPIPE says that some were overwritten meanwhile. */
	for (ssize_t size;
	     (size = read(fd, record, sizeof(record) - 1)) > 0 || (size && errno == EPIPE);) {
		const char *text;

		record[size > 0 ? size : 0] = '\0';
		text = strchr(record, ';');
		if (text)
			model = model_named(after(text, ";Dynamic Preempt: ")) ?: model;
	}
	close(fd);
	return model;
}

static struct build_config read_config(const char *root)
{
	struct short_line release = read_line(root, "/proc/sys/kernel/osrelease");
	gzFile file = gzopen(join(root, "/proc/config.gz").text, "re");
	struct build_config config = { .offered[MODEL_FULL] = true };
	char line[256];

	if (!file)
		file = gzopen(join(join(root, "/boot/config-").text, release.text).text, "re");
	if (!file)
		return config;
	while (gzgets(file, line, sizeof(line))) {
		for (enum model model = MODEL_NONE; model < MODEL_COUNT; model++) {
			const char *rest = after(after(line, "# ") ?: line, models[model].option);

			config.offered[model] |= rest && (*rest == '=' || *rest == ' ');
			if (rest && after(rest, "=y"))
				config.chosen = model;
		}
	}
	gzclose(file);
	return config;
}

/* The last preempt= wins. A model that the build does not offer is refused, or was patched in. */
static enum model model_at_boot(const char *root, const struct build_config *config)
{
	FILE *file = fopen(join(root, "/proc/cmdline").text, "re");
	enum model model = config->chosen;
	char word[4096];

	if (!file)
		return MODEL_UNKNOWN;
	while (fscanf(file, "%4095s", word) == 1 && strcmp(word, "--") != 0) {
		enum model asked = model_named(after(word, "preempt="));

		if (asked)
			model = config->offered[asked] ? asked : MODEL_UNKNOWN;
	}
	fclose(file);
	return model;
}

static const char *read_preempt(const char *root)
{
	struct short_line version = read_line(root, "/proc/sys/kernel/version");
	bool dynamic = strstr(version.text, "PREEMPT_DYNAMIC");
	struct build_config config;
	enum model logged;

	if (strstr(version.text, "PREEMPT_RT"))
		return "rt";
	logged = dynamic ? model_in_log(root) : MODEL_UNKNOWN;
	if (logged)
		return models[logged].name;
	config = read_config(root);
	return models[dynamic ? model_at_boot(root, &config) : config.chosen].name;
}

/* The members of the run queues show the features, also where they were backported. */
static bool read_features(const char *root, struct kernel_traits *traits)
{
	FILE *file = fopen(join(root, HOST_BTF_PATH).text, "re");
	struct btf_header header;
	size_t capacity = 0;
	char *name = NULL;
	bool readable;

	if (!file)
		return false;
	readable = fread(&header, sizeof(header), 1, file) == 1 && header.magic == BTF_MAGIC &&
		   !fseek(file, (long)header.hdr_len + header.str_off, SEEK_SET);
	while (readable && getdelim(&name, &capacity, '\0', file) > 0) {
		traits->has_fair_server |= !strcmp(name, "fair_server");
		traits->has_rt_limit |= !strcmp(name, "rt_throttled");
	}
	free(name);
	fclose(file);
	return readable;
}

struct kernel_traits kernel_traits_read(const char *root)
{
	struct kernel_traits traits = { .preempt = read_preempt(root) };

	if (!read_features(root, &traits)) {
		traits.has_fair_server =
			strverscmp(read_line(root, "/proc/sys/kernel/osrelease").text, "6.12") >= 0;
		traits.has_rt_limit = true;
	}
	return traits;
}

static void read_fair_server(const char *root, struct scheduling *scheduling)
{
	double largest = 0;
	glob_t cores;

	if (!glob(join(root, SCHED_DEBUG "/fair_server/cpu*").text, 0, NULL, &cores))
		scheduling->fair_server = FAIR_SERVER_OFF;
	for (size_t i = 0; i < cores.gl_pathc; i++) {
		struct short_line text = read_line(cores.gl_pathv[i], "/runtime");
		uint64_t runtime = strtoull(text.text, NULL, 10);
		uint64_t period = strtoull(read_line(cores.gl_pathv[i], "/period").text, NULL, 10);

		if (!*text.text || (runtime && !period)) {
			scheduling->fair_server = FAIR_SERVER_UNREAD;
			break;
		}
		if (!runtime || (double)runtime / (double)period <= largest)
			continue;
		largest = (double)runtime / (double)period;
		scheduling->fair_server = FAIR_SERVER_ON;
		scheduling->fair_runtime_ns = runtime;
		scheduling->fair_period_ns = period;
	}
	globfree(&cores);
}

struct scheduling scheduling_read(const char *root, const struct kernel_traits *traits)
{
	struct short_line runtime = read_line(root, "/proc/sys/kernel/sched_rt_runtime_us");
	struct short_line period = read_line(root, "/proc/sys/kernel/sched_rt_period_us");
	struct short_line choices = read_line(root, SCHED_DEBUG "/preempt"); /* none (full) */
	const char *chosen = strchr(choices.text, '(');
	struct scheduling scheduling = {
		.fair_server = traits->has_fair_server ? FAIR_SERVER_UNREAD : FAIR_SERVER_ABSENT,
		.rt_limited = traits->has_rt_limit && strcmp(runtime.text, "-1") != 0 &&
			      strcmp(runtime.text, period.text) != 0,
		.preempt = traits->preempt,
	};

	/* A real-time kernel offers full and lazy there too. */
	if (chosen && (!traits->preempt || strcmp(traits->preempt, "rt") != 0))
		scheduling.preempt = models[model_named(chosen + 1)].name;
	read_fair_server(root, &scheduling);
	return scheduling;
}

static struct kernel_traits own_traits;

static void read_own_traits(void)
{
	own_traits = kernel_traits_read("");
}

struct scheduling scheduling_now(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_own_traits);
	return scheduling_read("", &own_traits);
}
