#include "format/json/scan.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define MAX_BLANKS (1 << 20)
#define MAX_SKIPPED_DEPTH 64

static void advance(struct scanner *scanner)
{
	if (!scanner->failed)
		scanner->next = getc_unlocked(scanner->in);
}

void scan_start(struct scanner *scanner, FILE *in, struct cbt_error *error)
{
	scanner->in = in;
	scanner->error = error;
	scanner->field = NULL;
	scanner->failed = scanner->opened = false;
	scanner->line = 1;
	advance(scanner);
}

void scan_fail(struct scanner *scanner, const char *format, ...)
{
	char cause[256];
	va_list args;

	if (scanner->failed)
		return;
	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	if (scanner->next == EOF)
		fail(scanner->error, "it is cut short; copy or record it again");
	else
		fail(scanner->error,
		     "it is damaged at line %lu, in \"%s\": %s; copy or record it again",
		     scanner->line, scanner->field ?: "the report", cause);
	scanner->failed = true;
	scanner->next = EOF;
}

int scan_peek(struct scanner *scanner)
{
	for (int blanks = 0; scanner->next == ' ' || scanner->next == '\n' ||
			     scanner->next == '\t' || scanner->next == '\r';
	     blanks++) {
		if (blanks == MAX_BLANKS)
			scan_fail(scanner, "over %d blanks in a row", MAX_BLANKS);
		scanner->line += scanner->next == '\n';
		advance(scanner);
	}
	return scanner->next;
}

static bool take(struct scanner *scanner, char character)
{
	if (scanner->next != character)
		return false;
	advance(scanner);
	return true;
}

static void expect(struct scanner *scanner, char character)
{
	scan_peek(scanner);
	if (!take(scanner, character))
		scan_fail(scanner, "expected '%c'", character);
}

void scan_open(struct scanner *scanner, char bracket)
{
	expect(scanner, bracket);
	scanner->opened = true;
}

bool scan_more(struct scanner *scanner, char bracket)
{
	bool first = scanner->opened;

	scanner->opened = false;
	scan_peek(scanner);
	if (take(scanner, bracket))
		return false;
	if (!first)
		expect(scanner, ',');
	return !scanner->failed;
}

static uint32_t scan_code_unit(struct scanner *scanner)
{
	char digits[5] = "";

	for (int i = 0; i < 4; i++) {
		digits[i] = (char)scanner->next;
		advance(scanner);
	}
	if (strspn(digits, "0123456789abcdefABCDEF") != 4)
		scan_fail(scanner, "expected four hexadecimal digits");
	return (uint32_t)strtoul(digits, NULL, 16) & 0xffff;
}

/* What follows a backslash. Control characters and lone surrogates become '?'. */
static uint32_t scan_escape(struct scanner *scanner)
{
	int letter = scanner->next;
	uint32_t code, low;

	if (letter <= 0 || !strchr("\"\\/bfnrtu", letter))
		scan_fail(scanner, "an unknown escape");
	advance(scanner);
	if (letter != 'u')
		return letter == '"' || letter == '\\' || letter == '/' ? (uint32_t)letter : '?';
	code = scan_code_unit(scanner);
	if (code < 0xd800 || code > 0xdbff)
		return code ?: '?';
	if (!take(scanner, '\\'))
		return '?';
	if (!take(scanner, 'u'))
		scan_fail(scanner, "half of a surrogate pair");
	low = scan_code_unit(scanner);
	return (low & 0xfc00) == 0xdc00 ? 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff)) : '?';
}

/* Most of a capture's bytes pass through this loop. Returns the text's new length. */
static size_t take_plain_text(struct scanner *scanner, size_t length)
{
	FILE *in = scanner->in;
	int next = scanner->next;

	for (; next >= ' ' && next != '"' && next != '\\' && length < SCAN_MAX_TEXT; length++) {
		scanner->text[length] = (char)next;
		next = getc_unlocked(in);
	}
	scanner->next = next;
	return length;
}

/* Writes the one to four bytes of CODE, and returns how many. */
static size_t utf8_encode(uint32_t code, char *out)
{
	static const unsigned char lead[] = { 0, 0, 0xc0, 0xe0, 0xf0 };
	size_t length = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	for (size_t i = length - 1; i; i--, code >>= 6)
		out[i] = (char)(0x80 | (code & 0x3f));
	out[0] = (char)(lead[length] | code);
	return length;
}

const char *scan_text(struct scanner *scanner)
{
	size_t length = 0;

	expect(scanner, '"');
	while (!scanner->failed && !take(scanner, '"')) {
		if (scanner->next < ' ') {
			scan_fail(scanner, "a control character in a string");
		} else if (length >= SCAN_MAX_TEXT) {
			scan_fail(scanner, "a string of over %d bytes", SCAN_MAX_TEXT);
		} else if (take(scanner, '\\')) {
			length += utf8_encode(scan_escape(scanner), scanner->text + length);
		} else {
			length = take_plain_text(scanner, length);
		}
	}
	scanner->text[length] = '\0';
	return scanner->text;
}

const char *scan_key(struct scanner *scanner)
{
	const char *key = scan_text(scanner);

	expect(scanner, ':');
	return key;
}

static bool take_word(struct scanner *scanner, const char *word)
{
	if (scan_peek(scanner) != word[0])
		return false;
	for (const char *letter = word; *letter; letter++)
		if (!take(scanner, *letter))
			scan_fail(scanner, "expected %s", word);
	return true;
}

bool scan_null(struct scanner *scanner)
{
	return take_word(scanner, "null");
}

bool scan_bool(struct scanner *scanner)
{
	if (take_word(scanner, "true"))
		return true;
	if (!take_word(scanner, "false"))
		scan_fail(scanner, "expected true or false");
	return false;
}

static bool at_digit(const struct scanner *scanner)
{
	return scanner->next >= '0' && scanner->next <= '9';
}

static bool at_fraction(const struct scanner *scanner)
{
	return scanner->next == '.' || scanner->next == 'e' || scanner->next == 'E';
}

static bool take_digits(struct scanner *scanner, uint64_t limit, uint64_t *number)
{
	int digits = 0;

	for (*number = 0; at_digit(scanner); advance(scanner))
		if (++digits > 20 || __builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, scanner->next - '0', number))
			return false;
	/* Programs that keep numbers as doubles write 5 as 5.0. */
	if (take(scanner, '.'))
		while (scanner->next == '0')
			advance(scanner);
	return digits && *number <= limit && !at_digit(scanner) && !at_fraction(scanner);
}

uint64_t scan_unsigned(struct scanner *scanner, uint64_t limit)
{
	uint64_t number;

	scan_peek(scanner);
	if (take_digits(scanner, limit, &number))
		return number;
	scan_fail(scanner, "expected a whole number from 0 to %" PRIu64, limit);
	return 0;
}

int64_t scan_signed(struct scanner *scanner, int64_t low, int64_t high)
{
	bool negative = scan_peek(scanner) == '-' && take(scanner, '-');
	uint64_t number;

	if (take_digits(scanner, negative ? -(uint64_t)low : (uint64_t)high, &number))
		return (int64_t)(negative ? -number : number);
	scan_fail(scanner, "expected a whole number from %" PRId64 " to %" PRId64, low, high);
	return 0;
}

double scan_real(struct scanner *scanner)
{
	char text[128], *end;
	size_t length = 0;
	double number;

	for (scan_peek(scanner); length + 1 < sizeof(text); advance(scanner)) {
		if (!at_digit(scanner) && !at_fraction(scanner) && scanner->next != '-' &&
		    scanner->next != '+')
			break;
		text[length++] = (char)scanner->next;
	}
	text[length] = '\0';
	number = strtod(text, &end);
	if (length && !*end && isfinite(number))
		return number;
	scan_fail(scanner, "expected a value");
	return 0;
}

static void skip_value(struct scanner *scanner, int depth)
{
	int first = scan_peek(scanner);

	if (depth > MAX_SKIPPED_DEPTH) {
		scan_fail(scanner, "nested deeper than %d levels", MAX_SKIPPED_DEPTH);
	} else if (first == '{' || first == '[') {
		scan_open(scanner, (char)first);
		while (scan_more(scanner, first == '{' ? '}' : ']')) {
			if (first == '{')
				scan_key(scanner);
			skip_value(scanner, depth + 1);
		}
	} else if (first == '"') {
		scan_text(scanner);
	} else if (first == 't' || first == 'f') {
		scan_bool(scanner);
	} else if (!scan_null(scanner)) {
		scan_real(scanner);
	}
}

void scan_skip(struct scanner *scanner)
{
	skip_value(scanner, 0);
}

void scan_skip_brackets(struct scanner *scanner)
{
	size_t depth = 0;

	do {
		int next = scan_peek(scanner);

		if (next == EOF)
			return scan_fail(scanner, "a bracket is not closed");
		depth += (next == '{' || next == '[') - (next == '}' || next == ']');
		if (next == '"')
			scan_text(scanner);
		else
			advance(scanner);
	} while (depth);
}
