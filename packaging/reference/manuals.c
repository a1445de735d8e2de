#include "manuals.h"

#include "cli/options.h"

#include <string.h>

static void print_cell(const char *text)
{
	for (; *text; text++)
		printf("%s%c", *text == '|' ? "\\" : "", *text);
}

static void print_markdown_row(const struct option_row *row)
{
	printf("| ");
	if (row->letter)
		printf("`-%c`, ", row->letter);
	printf("`--%s%s", row->name, row->value ? " " : "");
	print_cell(row->value ?: "");
	printf("` | ");
	print_cell(row->manual);
	printf(" |\n");
}

bool print_markdown(const char *heading)
{
	const struct option_row *row = option_rows();

	while (row->help && (row->name || strcmp(row->help, heading) != 0))
		row++;
	if (!row->help)
		return false;
	printf("\n| Option | Meaning |\n|---|---|\n");
	for (row++; row->name; row++)
		if (row->manual)
			print_markdown_row(row);
	printf("\n");
	return true;
}

/* Code is bold, and never hyphenated. */
static void print_roff_text(const char *text)
{
	bool code = false;

	for (; *text; text++) {
		if (*text == '`') {
			code = !code;
			printf("%s", code ? "\\fB\\%" : "\\fR");
		} else if (*text == '\'' && code) {
			printf("\\(aq");
		} else if (*text == ' ' && code) {
			printf(" \\%%");
		} else {
			printf("%s%c", strchr("-\\", *text) ? "\\" : "", *text);
		}
	}
}

static void print_roff_row(const struct option_row *row)
{
	printf(".TP\n\\fB\\&");
	if (row->letter)
		printf("\\-%c, ", row->letter);
	printf("\\-\\-");
	print_roff_text(row->name);
	printf("\\fR%s", row->value ? " " : "");
	print_roff_text(row->value ?: "");
	printf("\n");
	print_roff_text(row->manual);
	printf("\n");
}

void print_roff(void)
{
	for (const struct option_row *row = option_rows(); row->help; row++) {
		if (!row->name) {
			printf(".SS ");
			print_roff_text(row->help);
			printf("\n");
		} else if (row->manual) {
			print_roff_row(row);
		}
	}
}
