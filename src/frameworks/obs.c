/* OBS brackets its work with named scopes of its own profiler. */
#include "frameworks/framework.h"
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

static const struct scope_functions profiler = {
	.start = "profile_start",
	.end = "profile_end",
	.set_period = "profile_register_root",
	.period_of_name = period_of_name,
};

const struct framework framework_obs = {
	.preset = "obs",
	.title = "OBS",
	.libraries = NAMES("libobs.so"),
	.exclusive = true,
	.scopes = &profiler,
};
