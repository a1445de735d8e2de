/* OBS brackets its work with named scopes of its own profiler. */
#include "plan/presets.h"

#include "plan/functions.h"
#include "plan/names.h"

#include <string.h>

void obs_add_probes(struct plan *plan, struct module *library)
{
	static const struct {
		const char *function;
		enum probe_role role;
	} points[] = {
		{ "profile_start", PROBE_SCOPE_START },
		{ "profile_end", PROBE_SCOPE_END },
		{ "profile_register_root", PROBE_SCOPE_PERIOD },
	};
	struct probe probes[ARRAY_LENGTH(points)];
	struct cbt_error error = { .message = "it has no such function" };

	for (size_t i = 0; i < ARRAY_LENGTH(points); i++) {
		const struct symbol *symbol = find_function(library, points[i].function);

		if (!symbol ||
		    probe_at_entry(&probes[i], points[i].role, library, symbol->address, &error)) {
			plan_note(plan, true, "cannot probe %s in %s: %s", points[i].function,
				  module_name(library), error.message);
			return;
		}
		probes[i].args[0] = sites_argument(library, &probes[i].site, 0);
		if (points[i].role == PROBE_SCOPE_PERIOD)
			probes[i].args[1] = sites_argument(library, &probes[i].site, 1);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(points); i++)
		if (plan_add_probe(plan, &probes[i], &error))
			plan_note(plan, true, "OBS's scopes are not all seen: %s", error.message);
	plan->state->served |= framework_bit(framework_of_module(library));
}

uint64_t plan_scope_period(const char *name)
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
	return cbt_parse_time(time, &ns, NULL) ? 0 : ns;
}
