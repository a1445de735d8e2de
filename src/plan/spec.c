#include "plan/spec.h"

#include "base/error.h"
#include "plan/syscalls.h"
#include "plan/values.h"

#include <string.h>
#include <strings.h>

/* The parts of a spec, cut out of a scratch copy of its text. */
struct parts {
	enum spec_kind kind;
	char *library, *provider, *name, *end;
	uint64_t address;
};

/* Ends TEXT at its first single ':' outside brackets and returns what follows, or NULL. */
static char *cut_at_colon(char *text)
{
	int depth = 0;

	for (char *at = text; *at; at++) {
		if (strchr("([<{", *at)) {
			depth++;
		} else if (strchr(")]>}", *at)) {
			depth -= depth > 0;
		} else if (at[0] == ':' && at[1] == ':') {
			at++;
		} else if (*at == ':' && depth == 0) {
			*at = '\0';
			return at + 1;
		}
	}
	return NULL;
}

/* Likewise at "..", which the "..." of a parameter list is not. */
static char *cut_at_dots(char *text)
{
	int depth = 0;

	for (char *at = text; *at; at++) {
		depth += (*at == '(') - (*at == ')');
		if (depth <= 0 && at[0] == '.' && at[1] == '.') {
			*at = '\0';
			return at + 2;
		}
	}
	return NULL;
}

/* Each of these returns what is wrong, or NULL. */
static const char *split_span(struct parts *parts)
{
	parts->end = cut_at_dots(parts->name);
	if (!parts->end)
		return NULL;
	if (!*parts->name || !*parts->end || *parts->end == '.' || cut_at_dots(parts->end))
		return "a span has two ends: write BEGIN..END";
	if (cut_at_colon(parts->end))
		return "one LIB serves both ends: write LIB:BEGIN..END, or leave it out";
	if (strcmp(parts->name, parts->end) == 0)
		return "a span's ends must differ: to time one function, give its name alone";
	return NULL;
}

static const char *split_usdt(struct parts *parts, char *text, bool is_mark)
{
	const char *usage =
		is_mark ? "write usdt:[LIB:]PROVIDER:NAME" : "write usdt:[LIB:]PROVIDER:BEGIN..END";
	char *second = text ? cut_at_colon(text) : NULL;
	char *third = second ? cut_at_colon(second) : NULL;
	const char *problem;

	parts->kind = SPEC_USDT;
	parts->library = third ? text : NULL;
	parts->provider = third ? second : text;
	parts->name = third ? third : second;
	if (!parts->name || !*parts->name || !*parts->provider || cut_at_colon(parts->name) ||
	    strstr(parts->provider, ".."))
		return usage;
	problem = split_span(parts);
	return problem || (parts->end != NULL) != is_mark ? problem : usage;
}

static const char *split_function(struct parts *parts, char *first, char *rest)
{
	const char *problem;

	parts->library = rest ? first : NULL;
	parts->name = rest ? rest : first;
	if (!*parts->name)
		return "the function is missing: write [LIB:]FUNC, or LIB:* for all of them";
	if (strncasecmp(parts->name, "0x", 2) == 0) {
		parts->kind = SPEC_ADDRESS;
		if (!parse_unsigned(parts->name + 2, 16, &parts->address))
			return "an address is hexadecimal, as nm prints it: write LIB:0x1a2b";
		return rest && *first ? NULL : "an address needs its file: write LIB:0xADDR";
	}
	problem = split_span(parts);
	if (!problem && cut_at_colon(parts->name))
		return "it has a ':' too many: write [LIB:]FUNC, with '::' in C++ names";
	parts->kind = parts->end ? SPEC_SPAN : SPEC_FUNCTION;
	return problem;
}

static const char *split(struct parts *parts, char *text, bool is_mark)
{
	char *rest = cut_at_colon(text);

	if (strcmp(text, "cycle") == 0) {
		*parts = (struct parts){ .kind = SPEC_CYCLE, .name = rest };
		return rest && !*rest ? "write cycle, or cycle:THREAD with a tid, a name or rt"
				      : NULL;
	}
	if (strcmp(text, "thread") == 0) {
		*parts = (struct parts){ .kind = SPEC_THREAD, .name = rest };
		return !rest || !*rest ? "write thread:THREAD with a tid, a name or rt" : NULL;
	}
	if (strcmp(text, "syscall") == 0 && rest) {
		*parts = (struct parts){ .kind = SPEC_SYSCALL, .name = rest };
		return *rest ? NULL : "write syscall:NAME with a name, such as read, or a glob";
	}
	if (strcmp(text, "usdt") == 0 && rest)
		return split_usdt(parts, rest, is_mark);
	return split_function(parts, text, rest);
}

/* Empty text becomes NULL. */
static bool copy_text(char **copy, const char *text)
{
	*copy = text && *text ? strdup(text) : NULL;
	return *copy || !text || !*text;
}

bool spec_copy(struct spec *copy, const struct spec *spec)
{
	bool copied = true;

	*copy = *spec;
	copied &= copy_text(&copy->text, spec->text);
	copied &= copy_text(&copy->library, spec->library);
	copied &= copy_text(&copy->provider, spec->provider);
	copied &= copy_text(&copy->name, spec->name);
	copied &= copy_text(&copy->end, spec->end);
	if (!copied)
		spec_free(copy);
	return copied;
}

int spec_parse(struct spec *spec, const char *text, bool is_mark, struct cbt_error *error)
{
	char typed[SPEC_MAX_LENGTH + 1], scratch[SPEC_MAX_LENGTH + 1];
	size_t length = strlen(text);
	struct parts parts = { 0 };
	struct spec borrowed;
	const char *problem;

	memset(spec, 0, sizeof(*spec));
	if (length > SPEC_MAX_LENGTH)
		return fail_usage(error, "a spec has at most %d bytes: shorten it with a glob",
				  SPEC_MAX_LENGTH);
	memcpy(typed, text, length + 1);
	memcpy(scratch, text, length + 1);
	problem = split(&parts, scratch, is_mark);
	borrowed = (struct spec){
		.kind = parts.kind,
		.text = typed,
		.library = parts.library,
		.provider = parts.provider,
		.name = parts.name,
		.end = parts.end,
		.address = parts.address,
	};
	if (!problem && is_mark && (parts.end || !spec_names_code(&borrowed)))
		problem = "a mark is one point: give a function, LIB:0xADDR or usdt:PROVIDER:NAME";
	if (problem)
		return fail_usage(error, "bad spec '%.300s': %s", text, problem);
	if (borrowed.kind == SPEC_SYSCALL && syscalls_check(&borrowed, error))
		return -1;
	return spec_copy(spec, &borrowed) ? 0 : fail_memory(error);
}

void spec_free(struct spec *spec)
{
	free(spec->text);
	free(spec->library);
	free(spec->provider);
	free(spec->name);
	free(spec->end);
	memset(spec, 0, sizeof(*spec));
}
