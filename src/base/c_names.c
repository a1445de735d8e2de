#include "base/c_names.h"

#include "base/vec.h"

#include <string.h>

struct c_name c_source_name(const char *symbol)
{
	static const struct {
		const char *prefix, *suffix;
	} variants[] = {
		{ "__isoc99_", "" }, { "__isoc23_", "" }, { "__", "_chk" },
		{ "__", "_2" },	     { "", "64" },
	};
	size_t length = strnlen(symbol, sizeof(struct c_name) - 1);
	struct c_name name;

	for (size_t i = 0; i < ARRAY_LENGTH(variants); i++) {
		size_t before = strlen(variants[i].prefix), after = strlen(variants[i].suffix);

		if (length > before + after && !memcmp(symbol, variants[i].prefix, before) &&
		    !memcmp(symbol + length - after, variants[i].suffix, after)) {
			symbol += before;
			length -= before + after;
		}
	}
	memcpy(name.text, symbol, length);
	name.text[length] = '\0';
	return name;
}
