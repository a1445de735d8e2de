#include "plugins/bundle.h"

#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bundle bundle = { .root = -1 };
	char *text = strndup((const char *)data, size);

	if (!text)
		abort();
	bundle_parse(&bundle, "/a.lv2/manifest.ttl", text, true);
	bundle_parse(&bundle, "/a.lv2/more.ttl", text, false);
	TABLE_EACH(struct bundle_entry, entry, &bundle.entries)
		if (bundle_entry_is_in(entry, "/a.lv2/a.so"))
			bundle_name(&bundle, entry);
	bundle_free(&bundle);
	free(text);
	return 0;
}
