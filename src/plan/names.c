#include "plan/names.h"

#include "binary/demangle.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Words of a demangled name that the mangled one may abbreviate. */
static const char abbreviated[] =
	"operator new delete co_await std allocator basic_string basic_istream basic_ostream "
	"basic_iostream char_traits anonymous namespace unsigned signed short long int float "
	"double "
	"bool void const volatile restrict wchar_t char8_t char16_t char32_t __int128 __float128 "
	"true false decltype nullptr auto lambda unnamed type abi non-virtual covariant return "
	"thunk to TLS init wrapper function for transaction clone closure impl shim dyn mut as fn "
	"str usize isize u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64";

enum symbol_part symbol_part(const struct symbol *symbol)
{
	size_t length;

	return split_suffix(symbol->name, &length);
}

static char *demangle_stem(const char *name, size_t length, bool parameters)
{
	char *stem = strndup(name, length);
	char *plain = stem ? demangle(stem, parameters) : NULL;

	free(stem);
	return plain;
}

char *symbol_title(const struct symbol *symbol, bool parameters)
{
	size_t length;
	enum symbol_part part = split_suffix(symbol->name, &length);
	char *plain = demangle_stem(symbol->name, length, parameters), *title;

	if (!plain || part != PART_BODY)
		return plain;
	if (asprintf(&title, "%s%s", plain, symbol->name + length) < 0)
		title = NULL;
	free(plain);
	return title;
}

static bool is_word(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_';
}

void pattern_init(struct pattern *pattern, const char *text)
{
	*pattern = (struct pattern){
		.text = text,
		.has_wildcards = strpbrk(text, "*?[") != NULL,
		.has_parameters = strchr(text, '(') != NULL,
	};
	/* Inside brackets come types, numbers and character classes, none spelled as typed. */
	for (const char *at = text; *at && !strchr("[<{\\", *at);) {
		char word[sizeof(pattern->needle)];
		size_t length = 0;

		while (is_word(at[length]))
			length++;
		snprintf(word, sizeof(word), "%.*s", (int)length, at);
		if (strlen(word) > strlen(pattern->needle) && !strstr(abbreviated, word) &&
		    !isdigit((unsigned char)word[0]))
			memcpy(pattern->needle, word, sizeof(word));
		at += length ? length : 1;
	}
}

/* Spaces and ABI tags, which nobody types as the demangler does. */
static const char *skip_noise(const char *text)
{
	for (;;) {
		const char *end = strncmp(text, "[abi:", 5) == 0 ? strchr(text, ']') : NULL;

		if (!end && *text != ' ')
			return text;
		text = end ? end + 1 : text + 1;
	}
}

static bool reads_the_same(const char *typed, const char *name)
{
	for (;; typed++, name++) {
		bool after_space = *name == ' ';

		typed = skip_noise(typed);
		name = skip_noise(name);
		if (!*typed)
			return !*name || (after_space && strcmp(name, "const") == 0);
		if (*typed != *name)
			return false;
	}
}

static enum match match_plain(const struct pattern *pattern, const char *name, size_t length,
			      bool parameters)
{
	char *plain = demangle_stem(name, length, parameters);
	enum match match = MATCH_NONE;

	if (plain && reads_the_same(pattern->text, plain))
		match = MATCH_EXACT;
	else if (plain && pattern->has_wildcards && fnmatch(pattern->text, plain, 0) == 0)
		match = MATCH_GLOB;
	free(plain);
	return match;
}

enum match pattern_match(const struct pattern *pattern, const struct symbol *symbol)
{
	const char *name = symbol->name;
	enum match bare, full;
	size_t length;

	if (!strstr(name, pattern->needle))
		return MATCH_NONE;
	if (strcmp(name, pattern->text) == 0)
		return MATCH_EXACT;
	if (split_suffix(name, &length) == PART_COLD)
		return MATCH_NONE;
	if (strncmp(name, pattern->text, length) == 0 && !pattern->text[length])
		return MATCH_EXACT;
	/* Only a glob that is itself mangled looks at mangled names, which hold their types. */
	if (pattern->text[0] == '_' && fnmatch(pattern->text, name, 0) == 0)
		return MATCH_GLOB;
	bare = match_plain(pattern, name, length, false);
	full = pattern->has_parameters ? match_plain(pattern, name, length, true) : MATCH_NONE;
	return full > bare ? full : bare;
}

const struct symbol *find_function(struct module *module, const char *name)
{
	size_t count;
	const struct symbol *symbols = module_functions(module, &count), *found = NULL;

	/* Today's programs call the default version. */
	for (size_t i = 0; i < count && (!found || found->old_version); i++)
		if (!symbols[i].ifunc && strcmp(symbols[i].name, name) == 0)
			found = &symbols[i];
	return found;
}

const struct symbol *find_function_at(struct module *module, uint64_t address)
{
	size_t count;
	const struct symbol *symbols = module_functions(module, &count);

	for (size_t i = 0; i < count && symbols[i].address <= address; i++)
		if (symbols[i].address == address)
			return &symbols[i];
	return NULL;
}

static bool is_file(int folder, const char *path, const struct module *module)
{
	struct stat named, mapped;

	return fstatat(folder, path, &named, 0) == 0 && fstat(module_fd(module), &mapped) == 0 &&
	       named.st_dev == mapped.st_dev && named.st_ino == mapped.st_ino;
}

/* A path may be ours or the target's, and may lead through links. */
static bool path_matches(const char *path, const struct process *process,
			 const struct module *module)
{
	char inside[PATH_MAX];

	if (strcmp(path, module_path(module)) == 0 || fnmatch(path, module_path(module), 0) == 0 ||
	    is_file(AT_FDCWD, path, module))
		return true;
	if (realpath(path, inside) && strcmp(inside, module_path(module)) == 0)
		return true;
	snprintf(inside, sizeof(inside), "root%s", path);
	return path[0] == '/' && is_file(process->proc_fd, inside, module);
}

bool library_matches(const char *library, const struct process *process, struct module *module)
{
	if (!library)
		return true;
	if (strchr(library, '/') ? path_matches(library, process, module)
				 : strncmp(module_name(module), library, strlen(library)) == 0 ||
					   fnmatch(library, module_name(module), 0) == 0)
		return true;
	return module_has_debug_file(module, library);
}
