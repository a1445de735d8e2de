/* Symbols' names as people write them. */
#ifndef BINARY_DEMANGLE_H
#define BINARY_DEMANGLE_H

#include <stdbool.h>
#include <stddef.h>

/* What a suffix such as .isra.0 says of a symbol. */
enum symbol_part {
	PART_WHOLE,
	PART_CLONE, /* a specialised copy, whose arguments may differ */
	PART_BODY,  /* what is left of a function whose start was inlined */
	PART_COLD,  /* no function: it is jumped to */
};

/* Also gives the length of NAME without the compiler's suffixes. */
enum symbol_part split_suffix(const char *name, size_t *length);

/*
 * NAME as people write it; free it. NULL when out of memory. Without PARAMETERS, the compiler's
 * suffixes (.cold, .constprop.0) are left out as well.
 */
char *demangle(const char *name, bool parameters);

#endif
