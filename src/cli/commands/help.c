#include "cli/commands/help.h"

#include "cli/commands.h"
#include "cli/message.h"
#include "cli/options.h"

#include <string.h>

#define HELP_COLUMN 26
#define HELP_WIDTH (80 - HELP_COLUMN)

static const char specs[] =
	"\nSPEC\n"
	"  [LIB:]FUNC              a symbol, a C++ name or a glob\n"
	"  LIB:0xADDR              a function at the address that nm prints\n"
	"  [LIB:]BEGIN..END        from a call of one function to a call of another\n"
	"  usdt:[LIB:]PROVIDER:BEGIN..END\n"
	"                          the same between two USDT probes\n"
	"  cycle[:THREAD]          a thread's work between periodic waits; THREAD is a\n"
	"                          tid, a name glob or rt\n"
	"  thread:THREAD           each burst of a thread, from wake-up to sleep\n"
	"  syscall:NAME            each call of a syscall, on any thread; may be a glob\n";

static const char closing[] =
	"\nExit status: 0; 1 for an error; 2 for usage; 3 if the gate fails. A launch gives\n"
	"its command's status, and 125 for cbtrace's own errors.\n"
	"SIGUSR1 reports and goes on; SIGUSR2 resets.\n"
	"More: cbtrace SUBCOMMAND --help, man cbtrace\n";

static void print_option(const struct option_row *row)
{
	int column = row->letter ? printf("  -%c, ", row->letter) : printf("      ");

	column += printf("--%s %s", row->name, row->value ? row->value : "");
	for (const char *line = row->help; *line; column = 0) {
		int length = (int)strcspn(line, "\n");
		const char *space = length > HELP_WIDTH ? memrchr(line, ' ', HELP_WIDTH + 1) : NULL;

		if (space)
			length = (int)(space - line);
		printf("%*s%.*s\n", HELP_COLUMN - column, "", length, line);
		line += length + (line[length] != '\0');
	}
}

static void print_options(unsigned commands_shown)
{
	const char *heading = NULL;

	for (const struct option_row *row = option_rows(); row->help; row++) {
		if (!row->name)
			heading = row->help;
		if (!(row->commands & commands_shown))
			continue;
		if (heading)
			printf("\n%s\n", heading);
		heading = NULL;
		print_option(row);
	}
	if (commands_shown & (ATTACH | TOP))
		fputs(specs, stdout);
}

static void print_overview(void)
{
	printf("cbtrace times a process's callbacks, audits them and explains missed deadlines.\n"
	       "\nExamples\n%s\nUsage\n",
	       command_of(ATTACH)->examples);
	for (size_t i = 0; i < command_count; i++)
		printf("  cbtrace %-30s %s\n", commands[i].usage, commands[i].purpose);
	print_options(ATTACH | LAUNCH);
	fputs(closing, stdout);
}

int help_command(struct args *args)
{
	const struct command *command = args->command;

	if (!args->help) {
		printf("cbtrace %s\n", cbt_version());
	} else if (!command->name) {
		print_overview();
	} else {
		printf("cbtrace %s: %s.\n\nExamples\n%s\nUsage\n  cbtrace %s\n", command->name,
		       command->purpose, command->examples, command->usage);
		print_options(command->bit);
	}
	return flush_stdout();
}
