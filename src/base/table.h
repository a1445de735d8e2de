/* A hash table from bytes to a zero-initialised value that never moves. A zeroed one is empty. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include <stdbool.h>
#include <stddef.h>

struct table_entry;

struct table {
	struct table_entry **buckets, *first, *last;
	size_t count, bucket_count;
};

/* Keys are compared byte by byte: zero their padding. */
void *table_find(const struct table *table, const void *key, size_t key_size);

/* Finds or adds; NULL when out of memory. */
void *table_get(struct table *table, const void *key, size_t key_size, size_t value_size);

/* The table's own copy of a value's key, followed by a NUL. */
const void *table_key(const void *value);

void table_remove(struct table *table, void *value);
void table_free(struct table *table);

/* Values in the order in which they were added; pass NULL for the first. */
void *table_next(const struct table *table, const void *value);
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define TABLE_EACH(type, value, table)                                                             \
	for (type *value = table_next(table, NULL); value; value = table_next(table, value))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
