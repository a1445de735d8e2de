#include "completions.h"

#include "cli/commands.h"
#include "cli/options.h"

#include <string.h>

/* The subcommands among BITS. Attaching and launching have no name, and go by "trace". */
static void print_subcommands(unsigned bits, const char *separator)
{
	const char *before = "";

	if (bits & RECORDING) {
		printf("trace");
		before = separator;
	}
	for (size_t i = 0; i < command_count; i++) {
		if (commands[i].name && commands[i].bit & bits) {
			printf("%s%s", before, commands[i].name);
			before = separator;
		}
	}
}

static void print_spellings(const struct option_row *row, const char *separator)
{
	if (row->letter)
		printf("-%c%s", row->letter, separator);
	printf("--%s", row->name);
}

static bool is_first_of_its_name(const struct option_row *row)
{
	for (const struct option_row *earlier = option_rows(); earlier < row; earlier++)
		if (earlier->name && !strcmp(earlier->name, row->name))
			return false;
	return true;
}

static void print_bash_options(const char *pattern, unsigned bits)
{
	printf("    %s) echo", pattern);
	for (const struct option_row *row = option_rows(); row->help; row++) {
		if (row->commands & bits) {
			printf(" ");
			print_spellings(row, " ");
		}
	}
	printf(" ;;\n");
}

static void print_bash_value(const struct option_row *row)
{
	static const char *const functions[] = {
		[COMPLETE_NOTHING] = ":",
		[COMPLETE_WORD] = "_cbtrace_list",
		[COMPLETE_LIST] = "_cbtrace_list",
		[COMPLETE_FILE] = "_cbtrace_path -f",
		[COMPLETE_FOLDER] = "_cbtrace_path -d",
		[COMPLETE_PROCESS] = "_cbtrace_process",
		[COMPLETE_COMMAND] = "_cbtrace_path -c",
	};

	printf("    ");
	print_spellings(row, " | ");
	printf(") %s%s", functions[row->completion], row->completion ? " \"$2\"" : "");
	if (row->choices)
		printf(" '%s'", row->choices);
	printf(" ;;\n");
}

void print_bash(void)
{
	printf("_cbtrace_subcommands='");
	print_subcommands(ALL & ~RECORDING, " ");
	printf("'\n_cbtrace_readers='");
	print_subcommands(READING, " ");
	printf("'\n\n_cbtrace_options() {\n    case $1 in\n");
	for (size_t i = 0; i < command_count; i++)
		if (commands[i].name)
			print_bash_options(commands[i].name, commands[i].bit);
	print_bash_options("*", RECORDING);
	printf("    esac\n}\n\n"
	       "# Completes $2 as the value of the option $1, and fails if that takes none.\n"
	       "_cbtrace_value() {\n    case $1 in\n");
	for (const struct option_row *row = option_rows(); row->help; row++)
		if (row->value && is_first_of_its_name(row))
			print_bash_value(row);
	printf("    *) return 1 ;;\n    esac\n    return 0\n}\n");
}

/* Within single quotes, and within a part of one of _arguments' specs. */
static void print_zsh_text(const char *text)
{
	for (; *text; text++) {
		if (*text == '\'')
			printf("'\\''");
		else
			printf("%s%c", strchr("[]:\\", *text) ? "\\" : "",
			       *text == '\n' ? ' ' : *text);
	}
}

static void print_zsh_value(const struct option_row *row)
{
	static const char *const actions[] = {
		[COMPLETE_FILE] = ":_files",
		[COMPLETE_FOLDER] = ":_files -/",
		[COMPLETE_PROCESS] = ":_process_names -a",
		[COMPLETE_COMMAND] = ":_cmdstring",
	};

	printf(":");
	print_zsh_text(row->value);
	if (row->completion == COMPLETE_WORD)
		printf(":(%s)", row->choices);
	else if (row->completion == COMPLETE_LIST)
		printf(":_values -s , %s %s", row->name, row->choices);
	else if (row->completion)
		printf("%s", actions[row->completion]);
}

static void print_zsh_spec(const struct option_row *row)
{
	printf("  '");
	if (row->commands == ALL)
		printf("(- *)");
	else if (row->repeats)
		printf("*");
	else if (row->letter)
		printf("(-%c --%s)", row->letter, row->name);
	if (row->letter)
		printf("'{-%c%s,", row->letter, row->value ? "+" : "");
	printf("--%s%s%s[", row->name, row->value ? "=" : "", row->letter ? "}'" : "");
	print_zsh_text(row->help);
	printf("]");
	if (row->value)
		print_zsh_value(row);
	printf("'\n");
}

static void begin_zsh_specs(unsigned bits)
{
	printf("[[ $subcommand != (");
	print_subcommands(bits, "|");
	printf(") ]] || specs+=(\n");
}

void print_zsh(void)
{
	unsigned bits = READING;

	printf("subcommands=(\n");
	for (size_t i = 0; i < command_count; i++) {
		if (commands[i].name) {
			printf("  '%s:", commands[i].name);
			print_zsh_text(commands[i].purpose);
			printf("'\n");
		}
	}
	printf(")\n(( CURRENT > 2 && ${subcommands[(I)${(b)subcommand}:*]} )) || "
	       "subcommand=trace\n");
	begin_zsh_specs(bits);
	printf("  '*:capture:_files'\n");
	for (const struct option_row *row = option_rows(); row->help; row++) {
		if (!row->name)
			continue;
		if (row->commands != bits) {
			bits = row->commands;
			printf(")\n");
			begin_zsh_specs(bits);
		}
		print_zsh_spec(row);
	}
	printf(")\n");
}
