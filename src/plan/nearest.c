#include "plan/nearest.h"

#include "base/distance.h"
#include "binary/demangle.h"
#include "binary/usdt.h"
#include "plan/names.h"
#include "process/syscalls.h"

#include <ctype.h>
#include <string.h>

#define MAX_WORD 96
#define MAX_SUGGESTIONS 5
#define MAX_DEMANGLED 20000

struct suggestion {
	char name[160];
	size_t score;
};

struct ranking {
	const char *typed;
	char word[MAX_WORD]; /* its last identifier */
	size_t tolerance, demangled, count;
	struct suggestion best[MAX_SUGGESTIONS];
};

static bool word_is_near(const struct ranking *ranking, const char *text, size_t length)
{
	size_t wanted = strlen(ranking->word);

	if (length > wanted + ranking->tolerance)
		return wanted >= 4 && memmem(text, length, ranking->word, wanted);
	return length + ranking->tolerance >= wanted &&
	       text_distance(ranking->word, text, length) <= ranking->tolerance;
}

/* A mangled name spells each identifier after its length, so it need not be demangled. */
static bool is_near(const struct ranking *ranking, const char *name)
{
	if (strncmp(name, "_Z", 2) != 0 && strncmp(name, "_R", 2) != 0)
		return word_is_near(ranking, name, strlen(name));
	while (*name) {
		char *word;
		size_t length;

		if (!isdigit((unsigned char)*name++))
			continue;
		length = strtoul(name - 1, &word, 10);
		length = strnlen(word, length);
		if (word_is_near(ranking, word, length))
			return true;
		name = word + length;
	}
	return false;
}

static void offer(struct ranking *ranking, const char *name, bool is_own)
{
	const char *last = strrchr(name, ':');
	size_t score = text_distance(ranking->typed, name, strlen(name)) + (is_own ? 0 : 6), at;

	last = last ? last + 1 : name;
	score += strcasestr(last, ranking->word)
			 ? 0
			 : 3 * text_distance(ranking->word, last, strlen(last));
	for (at = 0; at < ranking->count; at++)
		if (strncmp(ranking->best[at].name, name, sizeof(ranking->best->name) - 1) == 0)
			return;
	if (ranking->count < MAX_SUGGESTIONS)
		ranking->count++;
	else if (score >= ranking->best[--at].score)
		return;
	for (; at > 0 && ranking->best[at - 1].score > score; at--)
		ranking->best[at] = ranking->best[at - 1];
	ranking->best[at].score = score;
	snprintf(ranking->best[at].name, sizeof(ranking->best->name), "%s", name);
}

static void offer_functions(struct ranking *ranking, struct module *module, bool is_own)
{
	size_t count;
	const struct symbol *symbols = module_functions(module, &count);

	for (size_t i = 0; i < count && ranking->demangled < MAX_DEMANGLED; i++) {
		char *title;

		if (!is_near(ranking, symbols[i].name) || symbol_part(&symbols[i]) == PART_COLD)
			continue;
		ranking->demangled++;
		title = symbol_title(&symbols[i], strchr(ranking->typed, '(') != NULL);
		if (title)
			offer(ranking, title, is_own);
		free(title);
	}
}

static void offer_probes(struct ranking *ranking, struct module *module, bool is_own)
{
	size_t count;
	const struct usdt_probe *probes = module_usdt_probes(module, &count);
	char name[sizeof(ranking->best->name)];

	for (size_t i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "%s:%s", probes[i].provider, probes[i].name);
		offer(ranking, name, is_own);
	}
}

static void find_last_word(struct ranking *ranking)
{
	const char *typed = ranking->typed;
	size_t end = strcspn(typed, "("), start;

	while (end && !isalnum((unsigned char)typed[end - 1]))
		end--;
	for (start = end; start; start--)
		if (!isalnum((unsigned char)typed[start - 1]) && typed[start - 1] != '_')
			break;
	snprintf(ranking->word, sizeof(ranking->word), "%.*s", (int)(end - start), typed + start);
	ranking->tolerance = end - start < 4 ? 1 : 2 + (end - start) / 12;
}

static bool is_installed_library(const struct module *module)
{
	return !strncmp(module_path(module), "/usr/lib", 8) ||
	       !strncmp(module_path(module), "/lib", 4);
}

static void write_best(const struct ranking *ranking, char *text, size_t size)
{
	size_t used = 0;

	text[0] = '\0';
	for (size_t i = 0; i < ranking->count && used < size; i++)
		used += (size_t)snprintf(text + used, size - used, "%s%s",
					 i ? ", " : "; the nearest are ", ranking->best[i].name);
}

void nearest_names(const struct plan *plan, const struct process *process, const struct spec *spec,
		   const char *name, char *text, size_t size)
{
	struct ranking ranking = { .typed = name };

	find_last_word(&ranking);
	TABLE_EACH(struct module *, module, &plan->modules) {
		bool is_own = spec->library || *module == process->executable ||
			      !is_installed_library(*module);

		if (!library_matches(spec->library, process, *module))
			continue;
		if (spec->kind == SPEC_USDT)
			offer_probes(&ranking, *module, is_own);
		else
			offer_functions(&ranking, *module, is_own);
	}
	write_best(&ranking, text, size);
}

void nearest_syscalls(const char *name, char *text, size_t size)
{
	struct ranking ranking = { .typed = name };

	find_last_word(&ranking);
	for (unsigned number = 0; number < SYSCALL_NAMES; number++) {
		const char *known = syscall_name(number, false);

		if (known && word_is_near(&ranking, known, strlen(known)))
			offer(&ranking, known, true);
	}
	write_best(&ranking, text, size);
}
