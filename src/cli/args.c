/* Not getopt_long: it accepts abbreviations, which every new option could break. */
#include "cli/args.h"

#include "base/distance.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/options.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_TYPO 2

struct given {
	const struct option_row *row;
	const char *value;
	char spelling[24];
};

struct scan {
	VEC(struct given) options;
	bool has_dashes;
	const char *stray; /* the first operand before "--" */
};

int strings_add(struct strings *strings, const char *text, struct cbt_error *error)
{
	const char **item = VEC_ADD(strings);

	if (!item)
		return fail_memory(error);
	*item = text;
	return 0;
}

/* Keeps in BEST the likeliest name to have been meant. */
static void consider(const char *typed, const char *name, const char **best, size_t *distance)
{
	size_t length = strlen(typed), apart;

	if (!name || length < 3)
		return;
	apart = strncmp(typed, name, length) == 0 ? 1 : text_distance(typed, name, strlen(name));
	if (apart < *distance) {
		*distance = apart;
		*best = name;
	}
}

static int refuse_unknown_option(const char *word, struct cbt_error *error)
{
	const char *name = word + strspn(word, "-"), *best = NULL;
	size_t distance = MAX_TYPO + 1;
	char typed[64];

	snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(name, "="), name);
	for (const struct option_row *row = option_rows(); row->help; row++)
		consider(typed, row->name, &best, &distance);
	if (best)
		return fail_usage(error, "unknown option %s; did you mean --%s?", word, best);
	return fail_usage(error, "unknown option %s; see cbtrace --help", word);
}

static bool is_data_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && !(status.st_mode & S_IXUSR);
}

static int refuse_stray_word(const char *word, struct cbt_error *error)
{
	size_t distance = MAX_TYPO + 1;
	const char *best = NULL;

	if (command_named(word))
		return fail_usage(error, "the subcommand comes first: cbtrace %s",
				  command_named(word)->usage);
	if (is_data_file(word))
		return fail_usage(error, "unexpected '%s'; to read it: cbtrace report %s", word,
				  word);
	for (size_t i = 0; i < command_count; i++)
		consider(word, commands[i].name, &best, &distance);
	if (best)
		return fail_usage(error, "unknown subcommand '%s'; did you mean '%s'?", word, best);
	return fail_usage(error,
			  "unexpected '%s'; attach with -p PID|NAME, launch with -- CMD, or see "
			  "cbtrace --help",
			  word);
}

/* The row that WORD names, and in VALUE whatever is joined to it. */
static const struct option_row *find_row(const char *word, const char **value)
{
	bool is_long = word[1] == '-';
	const char *name = word + 1 + is_long;
	size_t length = strcspn(name, "=");

	for (const struct option_row *row = option_rows(); row->help; row++) {
		if (!row->name || strncmp(row->name, name, length) != 0 || row->name[length])
			continue;
		*value = name[length] ? name + length + 1 : NULL;
		/* "-follow" is a slip, not -f ollow. */
		return is_long ? row : NULL;
	}
	for (const struct option_row *row = option_rows(); row->help; row++) {
		if (is_long || row->letter != *name)
			continue;
		*value = name[1] ? name + 1 : NULL;
		return row;
	}
	return NULL;
}

/* Reads the option at *AT, and moves on to its value if that is the next word. */
static int scan_option(struct scan *scan, char ***at, struct cbt_error *error)
{
	struct given *given = VEC_ADD(&scan->options);
	const char *word = **at, *next = (*at)[1], *ignored;

	if (!given)
		return fail_memory(error);
	given->row = find_row(word, &given->value);
	if (!given->row)
		return refuse_unknown_option(word, error);
	snprintf(given->spelling, sizeof(given->spelling), "%.*s",
		 word[1] == '-' ? (int)strcspn(word, "=") : 2, word);
	if (!given->row->value)
		return given->value ? fail_usage(error, "%s takes no value", given->spelling) : 0;
	if (!given->value && next && strcmp(next, "--") != 0 &&
	    !(next[0] == '-' && next[1] && find_row(next, &ignored) && !ignored))
		given->value = *++*at;
	if (!given->value || !*given->value)
		return fail_usage(error, "%s needs a value: %s %s", given->spelling,
				  given->spelling, given->row->value);
	return 0;
}

static int scan_words(struct args *args, struct scan *scan, char **words, struct cbt_error *error)
{
	for (char **at = words; *at; at++) {
		const char *word = *at;

		if (scan->has_dashes || word[0] != '-' || !word[1]) {
			if (!scan->has_dashes && !scan->stray)
				scan->stray = word;
			/* Whatever follows may be a command's own options. */
			if (scan->stray && !args->command)
				return refuse_stray_word(word, error);
			if (strings_add(&args->operands, word, error))
				return -1;
		} else if (!strcmp(word, "--")) {
			scan->has_dashes = true;
		} else if (scan_option(scan, &at, error)) {
			return -1;
		}
	}
	return 0;
}

static int refuse_misplaced(const struct command *command, const struct given *given,
			    struct cbt_error *error)
{
	const char *option = given->spelling;

	if (command->name)
		return fail_usage(error, "%s does not apply to %s; see cbtrace %s --help", option,
				  command->name, command->name);
	if (given->row->commands & ATTACH)
		return fail_usage(error, "%s is for a running process; drop it or the -- CMD",
				  option);
	if (given->row->commands & LAUNCH)
		return fail_usage(error, "%s is for a launched command: cbtrace %s", option,
				  command_of(LAUNCH)->usage);
	return fail_usage(error, "%s is for a saved capture: cbtrace report FILE %s %s", option,
			  option, given->row->value);
}

static int apply(struct args *args, const struct given *given, struct cbt_error *error)
{
	struct cbt_error cause;

	for (const struct option_row *row = option_rows(); row->help; row++) {
		if (!(row->commands & args->command->bit) ||
		    strcmp(row->name, given->row->name) != 0)
			continue;
		if (!row->apply(args, row->name, given->value, &cause))
			return 0;
		if (strstr(cause.message, given->spelling))
			*error = cause;
		else
			fail(error, "%s: %s", given->spelling, cause.message);
		error->status = cause.status;
		return -1;
	}
	return refuse_misplaced(args->command, given, error);
}

static int check_operands(struct args *args, struct cbt_error *error)
{
	const struct command *command = args->command;
	const struct strings *operands = &args->operands;
	/* A process takes the place of list's file. */
	size_t most = command->max_operands - (command->bit == LIST && args->process);

	if (operands->count > most)
		return fail_usage(error, "unexpected '%s'; usage: cbtrace %s",
				  operands->items[most], command->usage);
	if (operands->count < command->min_operands)
		return fail_usage(error, "%s is missing; usage: cbtrace %s",
				  command->bit == LAUNCH ? "the command" : "a file",
				  command->usage);
	if (command->bit == LIST && !args->process && !operands->count)
		return fail_usage(error, "name a process with -p PID|NAME, or a file");
	if (command->bit & (ATTACH | TOP) && !args->process && !args->all)
		return fail_usage(error,
				  "name a process with -p PID|NAME%s, or watch all audio with sudo "
				  "and -a; see cbtrace --help",
				  command->name ? "" : " or a command after --");
	for (size_t i = 0; command->bit == LAUNCH && i < operands->count; i++)
		if (!words_add(&args->launch.stages.items[0].words, operands->items[i]))
			return fail_memory(error);
	return 0;
}

static int check_combinations(const struct args *args, struct cbt_error *error)
{
	enum command_bit command = args->command->bit;

	if (args->cumulative && !args->interval_ns)
		return fail_usage(error, "--cumulative needs -i TIME");
	if (args->all && (args->process || args->follow))
		return fail_usage(error, "--all follows every client by itself; drop %s",
				  args->process ? "-p" : "--follow");
	if (args->follow && args->process && !args->process[strspn(args->process, "0123456789")])
		return fail_usage(error, "--follow needs -p NAME, since a restart changes the pid");
	if (!args->rules.count && (command == CHECK || args->suppressions.count ||
				   args->baseline_path || args->junit_path))
		return fail_usage(error, "%s needs --fail-on RULES, such as realtime",
				  command == CHECK	? "check"
				  : args->baseline_path ? "--baseline"
				  : args->junit_path	? "--junit"
							: "--suppress");
	if (args->rules.count && args->exit_method && !strcasecmp(args->exit_method, "uretprobe"))
		return fail_usage(error, "--fail-on implies --exit=ret; drop --exit=uretprobe");
	if (command == MERGE && !args->outputs.count && !args->has_format)
		return fail_usage(error, "merge needs somewhere to write: -o OUT or -f FORMAT");
	return 0;
}

static int apply_all(struct args *args, const struct scan *scan, struct cbt_error *error)
{
	VEC_EACH(given, &scan->options)
		if (given->row->commands == ALL && apply(args, given, error))
			return -1;
	if (args->help || args->version)
		return 0;
	VEC_EACH(given, &scan->options)
		if (apply(args, given, error))
			return -1;
	args->all |= !args->process && !geteuid() &&
		     (args->command->bit == TOP ||
		      (args->command->bit == ATTACH && !scan->options.count));
	if (args->all && !args->audit) {
		args->audit = "none";
		if (cbt_options_set(args->trace, "audit", args->audit, error))
			return -1;
	}
	return check_operands(args, error) || check_combinations(args, error) ? -1 : 0;
}

int args_parse(struct args *args, int argc, char **argv, struct cbt_error *error)
{
	char **words = argv + (argc > 0);
	struct scan scan = { 0 };
	int result;

	*args = (struct args){ .trace = cbt_options_new(), .render = cbt_render_options_new() };
	if (!args->trace || !args->render || launch_init(&args->launch, error))
		return fail_memory(error);
	args->help = *words && !strcmp(*words, "help");
	words += args->help;
	args->command = *words ? command_named(*words) : NULL;
	result = scan_words(args, &scan, words + (args->command != NULL), error);
	if (!args->command)
		args->command = command_of(scan.has_dashes ? LAUNCH : ATTACH);
	if (!result)
		result = apply_all(args, &scan, error);
	VEC_FREE(&scan.options);
	return result;
}

void args_free(struct args *args)
{
	struct strings *lists[] = { &args->operands,   &args->outputs, &args->only,
				    &args->debug_dirs, &args->rules,   &args->suppressions };

	for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
		VEC_FREE(lists[i]);
	cbt_options_free(args->trace);
	cbt_render_options_free(args->render);
	cbt_gate_free(args->gate);
	cbt_snapshot_free(args->baseline);
	launch_free(&args->launch);
}
