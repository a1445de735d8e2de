/* How far apart two names are, to suggest one for a misspelling. */
#ifndef BASE_DISTANCE_H
#define BASE_DISTANCE_H

#include <stddef.h>

/* Edits that turn A into the LENGTH bytes at B, whatever their case. Long names are cut. */
size_t text_distance(const char *a, const char *b, size_t length);

#endif
