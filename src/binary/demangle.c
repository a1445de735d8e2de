#include "binary/demangle.h"

#include "base/vec.h"

#include <demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NAME 8192

struct output {
	char text[MAX_NAME];
	size_t length;
	jmp_buf too_long;
};

/* A short mangled name can expand without bound. These demanglers keep their state on the stack. */
static void append(const char *text, size_t length, void *context)
{
	struct output *output = context;

	if (length >= sizeof(output->text) - output->length)
		longjmp(output->too_long, 1);
	memcpy(output->text + output->length, text, length);
	output->length += length;
}

static bool expand(const char *name, int options, struct output *output)
{
	if (setjmp(output->too_long))
		return false;
	/* Rust goes first: its older names are valid C++ names too. */
	output->length = 0;
	if (rust_demangle_callback(name, options, append, output))
		return true;
	output->length = 0;
	return cplus_demangle_v3_callback(name, options, append, output);
}

enum symbol_part split_suffix(const char *name, size_t *length)
{
	static const struct {
		const char *suffix;
		enum symbol_part part;
	} suffixes[] = {
		{ ".cold", PART_COLD },		{ ".part", PART_BODY },
		{ ".constprop", PART_CLONE },	{ ".isra", PART_CLONE },
		{ ".specialized", PART_CLONE }, { ".lto_priv", PART_WHOLE },
		{ ".llvm", PART_WHOLE },	{ ".localalias", PART_WHOLE },
		{ ".__uniq", PART_WHOLE },
	};
	enum symbol_part part = PART_WHOLE;

	*length = strlen(name);
	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
		for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
			size_t size = strlen(suffixes[i].suffix);

			if (dot == name || strncmp(dot, suffixes[i].suffix, size) != 0 ||
			    (dot[size] && dot[size] != '.'))
				continue;
			if (suffixes[i].part > part)
				part = suffixes[i].part;
			if ((size_t)(dot - name) < *length)
				*length = (size_t)(dot - name);
		}
	return part;
}

char *demangle(const char *name, bool parameters)
{
	size_t length = strlen(name);
	struct output output;
	char *bare;

	if (!parameters)
		split_suffix(name, &length);
	bare = strndup(name, length);
	if (!bare || bare[0] != '_' || (bare[1] != 'Z' && bare[1] != 'R') ||
	    !expand(bare, DMGL_ANSI | (parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0), &output))
		return bare;
	free(bare);
	return strndup(output.text, output.length);
}
