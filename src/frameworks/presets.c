#include "frameworks/presets.h"

#include "frameworks/table.h"

#include <stdio.h>
#include <string.h>

struct preset_list presets_join(const char *separator, const char *last_separator)
{
	struct preset_list list = { "" };
	size_t remaining = 0;

	FRAMEWORKS_EACH(framework)
		remaining += framework->preset != NULL;
	FRAMEWORKS_EACH(framework) {
		size_t used = strlen(list.text);

		if (!framework->preset)
			continue;
		remaining--;
		snprintf(list.text + used, sizeof(list.text) - used, "%s%s",
			 !used	     ? ""
			 : remaining ? separator
				     : last_separator,
			 framework->preset);
	}
	return list;
}
