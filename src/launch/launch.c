#include "launch/launch.h"

#include "base/error.h"
#include "launch/patterns.h"
#include "launch/placeholders.h"

#include <string.h>
#include <unistd.h>

#define DEFAULT_GRACE_NS 3000000000ULL

static struct launch_stage *add_stage(struct launch *launch)
{
	struct launch_stage *stage = VEC_ADD(&launch->stages);

	if (stage)
		stage->status = -1;
	return stage;
}

int launch_init(struct launch *launch, struct cbt_error *error)
{
	*launch = (struct launch){ .grace_ns = DEFAULT_GRACE_NS, .output_fd = STDOUT_FILENO };
	sigprocmask(SIG_SETMASK, NULL, &launch->signal_mask);
	getrlimit(RLIMIT_NOFILE, &launch->descriptor_limit);
	return add_stage(launch) ? 0 : fail_memory(error);
}

void launch_free(struct launch *launch)
{
	VEC_EACH(stage, &launch->stages) {
		words_free(&stage->words);
		for (size_t i = 0; stage->values && i < launch->patterns.count; i++)
			free(stage->values[i]);
		free(stage->values);
	}
	VEC_FREE(&launch->stages);
	patterns_free(launch);
	words_free(&launch->variables);
	words_free(&launch->environment);
	user_free(&launch->user);
}

int launch_add_stage(struct launch *launch, const char *command, struct cbt_error *error)
{
	struct launch_stage *stage = add_stage(launch);

	if (!stage)
		return fail_memory(error);
	if (words_split(command, &stage->words, error))
		return -1;
	return stage->words.count ? 0 : fail_usage(error, "the command is empty; name a program");
}

int launch_add_variable(struct launch *launch, const char *setting, struct cbt_error *error)
{
	if (*setting == '=' || !strchr(setting, '='))
		return fail_usage(error, "'%s' sets no variable; write NAME=VALUE", setting);
	return words_add(&launch->variables, setting) ? 0 : fail_memory(error);
}

static bool set_variables(struct words *environment, const struct words *settings)
{
	VEC_EACH(setting, settings) {
		size_t length = strcspn(*setting, "=") + 1, kept = 0;

		VEC_EACH(old, environment) {
			if (strncmp(*old, *setting, length) == 0)
				free(*old);
			else
				environment->items[kept++] = *old;
		}
		environment->count = kept;
		if (!words_add(environment, *setting))
			return false;
	}
	return true;
}

static bool build_environment(struct launch *launch)
{
	for (char **variable = environ; *variable; variable++) {
		if (launch->switches_user && !strncmp(*variable, "SUDO_", 5))
			continue;
		if (!words_add(&launch->environment, *variable))
			return false;
	}
	return set_variables(&launch->environment, &launch->user.variables) &&
	       set_variables(&launch->environment, &launch->variables);
}

int launch_prepare(struct launch *launch, struct cbt_error *error)
{
	uid_t uid;
	gid_t gid;

	if (placeholders_check(launch, error))
		return -1;
	VEC_EACH(stage, &launch->stages) {
		stage->values = calloc(launch->patterns.count + 1, sizeof(char *));
		if (!stage->values)
			return fail_memory(error);
	}
	launch->switches_user = !launch->keep_root && user_invoking(&uid, &gid);
	if (launch->switches_user && user_load(&launch->user, uid, gid, error))
		return -1;
	return build_environment(launch) ? 0 : fail_memory(error);
}
