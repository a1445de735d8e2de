#include "target/module.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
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

static size_t length_without_suffix(const char *name)
{
	static const char *const suffixes[] = { "cold",	      "part",	  "constprop",
						"isra",	      "lto_priv", "llvm",
						"localalias", "__uniq",	  "specialized" };

	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
			size_t length = strlen(suffixes[i]);

			if (dot > name && !strncmp(dot + 1, suffixes[i], length) &&
			    (!dot[length + 1] || dot[length + 1] == '.'))
				return dot - name;
		}
	}
	return strlen(name);
}

char *demangle(const char *name, bool parameters)
{
	char *bare = parameters ? strdup(name) : strndup(name, length_without_suffix(name));
	struct output output;

	if (!bare || bare[0] != '_' || (bare[1] != 'Z' && bare[1] != 'R') ||
	    !expand(bare, DMGL_ANSI | (parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0), &output))
		return bare;
	free(bare);
	return strndup(output.text, output.length);
}
