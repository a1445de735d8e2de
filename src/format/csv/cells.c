#include "format/csv/cells.h"

#include <ctype.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

static char *skip_spaces(char *text)
{
	return text + strspn(text, " ");
}

/* Where a quoted cell ends; NULL if the quote is only part of a name, which OBS never quotes. */
static char *end_of_quoted(char *cell, char separator)
{
	if (*cell != '"')
		return NULL;
	while ((cell = strchr(cell + 1, '"')) && cell[1] == '"')
		cell++;
	if (!cell)
		return NULL;
	cell = skip_spaces(cell + 1);
	return !*cell || *cell == separator ? cell : NULL;
}

static void unquote(char *cell)
{
	for (const char *from = cell + 1; *from != '"' || *++from == '"'; from++)
		*cell++ = *from;
	*cell = '\0';
}

bool csv_split(char *line, char separator, struct cells *cells)
{
	cells->count = 0;
	for (size_t index = 0; line; index++) {
		char *quoted_end = end_of_quoted(skip_spaces(line), separator);
		char *cell = quoted_end ? skip_spaces(line) : line;
		char *end = quoted_end ?: strchrnul(line, separator);

		line = *end ? end + 1 : NULL;
		*end = '\0';
		if (quoted_end)
			unquote(cell);
		if (index < CSV_MAX_CELLS) {
			cells->items[index] = cell;
			cells->quoted[index] = quoted_end;
		}
		if (cell[strspn(cell, " \t")])
			cells->count = index + 1;
	}
	return cells->count <= CSV_MAX_CELLS;
}

static size_t blank_length(const char *text)
{
	static const char *const blanks[] = { " ", "\t", "\u00a0", "\u202f", "\xa0" };

	for (size_t i = 0; i < sizeof(blanks) / sizeof(blanks[0]); i++)
		if (*text == blanks[i][0] && !strncmp(text, blanks[i], strlen(blanks[i])))
			return strlen(blanks[i]);
	return 0;
}

char *csv_trim(char *text)
{
	size_t length;

	while (blank_length(text))
		text += blank_length(text);
	for (length = strlen(text); length; length--) {
		if (length >= 2 && !strcmp(text + length - 2, "\u00a0"))
			length--;
		else if (text[length - 1] != ' ' && text[length - 1] != '\t')
			break;
		text[length - 1] = '\0';
	}
	return text;
}

/* The length of the mark at TEXT, if it stands before a group of three digits. */
static size_t group_mark_length(const char *text, char decimal_mark)
{
	size_t length = blank_length(text);

	if (*text && *text != decimal_mark && strchr(".,'", *text))
		length = 1;
	else if (!strncmp(text, "\u2019", 3))
		length = 3;
	return strspn(text + length, "0123456789") == 3 ? length : 0;
}

/* "2.5E+04". Below 2^53 a double holds every whole number. */
static bool parse_scientific(const char *text, uint64_t *number)
{
	char copy[32], *end;
	double value;

	if (!isdigit((unsigned char)*text) || text[strspn(text, "0123456789.,eE+-")] ||
	    snprintf(copy, sizeof(copy), "%s", text) >= (int)sizeof(copy))
		return false;
	if (strchr(copy, ','))
		*strchr(copy, ',') = '.';
	value = strtod(copy, &end);
	*number = value < 0x1p53 ? (uint64_t)value : 0;
	return !*end && (double)*number == value;
}

bool csv_parse_number(const char *text, char decimal_mark, uint64_t *number)
{
	if (strpbrk(text, "eE"))
		return parse_scientific(text, number);
	text += *text == '+';
	if (!isdigit((unsigned char)*text))
		return false;
	for (*number = 0; isdigit((unsigned char)*text);) {
		if (__builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, *text++ - '0', number))
			return false;
		if (*text && !isdigit((unsigned char)*text))
			text += group_mark_length(text, decimal_mark);
	}
	if (*text == '.' || *text == ',')
		text += 1 + strspn(text + 1, "0");
	return !*text;
}

/* Apostrophes are skipped so that a name which merely looks guarded is guarded too. */
static bool needs_guard(const char *name)
{
	name += strspn(name, "' ");
	return *name && strchr("=+-@", *name);
}

static bool has_outer_blank(const char *name)
{
	return *name && (*name == ' ' || name[strlen(name) - 1] == ' ');
}

void csv_write_name(const char *name, FILE *out)
{
	bool quoted = strpbrk(name, ",;\"") || has_outer_blank(name);

	if (quoted)
		fputc('"', out);
	if (needs_guard(name))
		fputc('\'', out);
	for (; *name; name++) {
		if (*name == '"')
			fputc('"', out);
		fputc(*name, out);
	}
	if (quoted)
		fputc('"', out);
}

/* OUT has room for three bytes a character. */
static bool convert(const char *encoding, const char *text, char *out)
{
	iconv_t converter = iconv_open("UTF-8", encoding);
	size_t left = strlen(text) + 1, room = 3 * left;
	char *in = (char *)text;

	if ((intptr_t)converter == -1)
		return false;
	iconv(converter, &in, &left, &out, &room);
	iconv_close(converter);
	return !left;
}

char *csv_read_name(const char *cell)
{
	size_t size;
	char *name;

	cell += *cell == '\'' && needs_guard(cell + 1);
	size = strlen(cell) + 1;
	name = malloc(3 * size);
	if (name && !convert("UTF-8", cell, name) && !convert("CP1252", cell, name))
		memcpy(name, cell, size);
	return name;
}
