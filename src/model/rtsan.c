#include "model/rtsan.h"

#include "model/library_call.h"

#include <string.h>

/*
 * The pieces between stars must occur in this order, and each is taken where it first occurs.
 * A ^ at the start and a $ tie the pattern to the name's ends.
 */
static bool fits(const char *pattern, const char *name)
{
	bool at_start = *pattern == '^', after_star = false;

	for (pattern += at_start; *pattern && *pattern != '$'; at_start = false) {
		size_t length = strcspn(pattern, "*$");
		const char *found = memmem(name, strlen(name), pattern, length);

		if (!found || (at_start && found != name))
			return false;
		after_star = !length;
		name = found + length;
		pattern += length ?: 1;
	}
	return !*pattern || !*name || after_star;
}

/* Its C++ names end in their parameters and ours do not, so those are left out of a pattern. */
static bool fits_function(const char *pattern, const char *name)
{
	if (!name || !*name)
		return false;
	if (fits(pattern, name))
		return true;
	for (const char *open = strchr(pattern, '('); open; open = strchr(open + 1, '(')) {
		const char *close = strrchr(open, ')');
		int length = (int)(open - pattern);

		/* More of the name follows in f(int)::lambda and (anonymous namespace)::f. */
		if (strspn(pattern, "^*") >= (size_t)length || strstr(open, ")::") ||
		    (close && close[strspn(close + 1, " const&*$") + 1]))
			continue;
		if (fits(long_text("%.*s$", length, pattern).text, name))
			return true;
	}
	return false;
}

/* It intercepts only the C library, so it knows C++ calls by what they call there, and tells
 * aliases apart. */
static bool fits_call(const char *pattern, const char *name)
{
	static const char *const beneath[][2] = {
		{ "operator new", "malloc" },
		{ "operator delete", "free" },
		{ "std::ostream::flush", "fflush" },
		{ "std::flush", "fflush" },
		{ "std::endl", "fflush" },
		{ "std::ostream::operator<<", "fwrite" },
		{ "std::ostream::write", "fwrite" },
		{ "aligned_alloc", "memalign" },
		{ "__cxa_allocate_exception", "malloc" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(beneath); i++)
		if (!strncmp(name, beneath[i][0], strlen(beneath[i][0])) &&
		    fits(pattern, beneath[i][1]))
			return true;
	return fits_function(pattern, name) || (strstr(pattern, long_text("%s64", name).text) &&
						fits(pattern, long_text("%s64", name).text));
}

bool rtsan_matches_function(const char *pattern, const struct finding *finding)
{
	return fits_call(pattern, called_name(finding, c_library_depth(finding->stack)).text) ||
	       (finding->inside && fits_call(pattern, finding->inside)) ||
	       (finding->kind != FINDING_SYSCALL && finding->name &&
		fits_call(pattern, finding->name));
}

bool rtsan_matches_stack(const char *pattern, const struct stack *stack)
{
	/* Its stacks begin where the C library is entered. */
	for (size_t i = c_library_depth(stack); stack && i < stack->count; i++)
		if (fits_function(pattern, stack->frames[i].function))
			return true;
	return false;
}
