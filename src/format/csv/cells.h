/* CSV as spreadsheets save it, and the guard that keeps a name from being run as a formula. */
#ifndef FORMAT_CSV_CELLS_H
#define FORMAT_CSV_CELLS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define CSV_MAX_LINE 65536
#define CSV_MAX_CELLS 256

struct cells {
	size_t count; /* without the empty ones at the end */
	char *items[CSV_MAX_CELLS];
	bool quoted[CSV_MAX_CELLS];
};

/* Splits LINE in place and takes the quotes off. False if there are too many cells. */
bool csv_split(char *line, char separator, struct cells *cells);

/* Cuts the blanks off both ends. */
char *csv_trim(char *text);

/* A whole number, perhaps with an exponent, thousands grouped, or zeros after DECIMAL_MARK. */
bool csv_parse_number(const char *text, char decimal_mark, uint64_t *number);

void csv_write_name(const char *name, FILE *out);

/* Undoes csv_write_name's guard, and reads text that is not UTF-8 as Windows-1252. Free it. */
char *csv_read_name(const char *cell);

#endif
