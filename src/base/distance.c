#include "base/distance.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#define MAX_LENGTH 128

/* Levenshtein's, one row at a time. */
size_t text_distance(const char *a, const char *b, size_t length)
{
	size_t a_length = strnlen(a, MAX_LENGTH), b_length = MIN(length, MAX_LENGTH);
	unsigned row[MAX_LENGTH + 1];

	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (size_t i = 0; i < a_length; i++) {
		unsigned diagonal = row[0]++;

		for (size_t j = 0; j < b_length; j++) {
			bool differ = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]);
			unsigned replaced = diagonal + differ;
			unsigned moved = MIN(row[j], row[j + 1]) + 1;

			diagonal = row[j + 1];
			row[j + 1] = MIN(replaced, moved);
		}
	}
	return row[b_length];
}
