/* Growable arrays. A zeroed one is empty. */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/* Appends a zeroed item and returns it, or NULL. Pointers to earlier items go stale. */
#define VEC_ADD(vec)                                                                               \
	((__typeof__((vec)->items + 0))vec_add(&(vec)->items, &(vec)->count, &(vec)->capacity,     \
					       sizeof(__typeof__(*(vec)->items))))

/* Appends copies of so many items. False when out of memory. */
#define VEC_APPEND(vec, from, how_many)                                                            \
	vec_append(&(vec)->items, &(vec)->count, &(vec)->capacity,                                 \
		   sizeof(__typeof__(*(vec)->items)), 1 ? (from) : (vec)->items, how_many)
#define VEC_APPEND_ALL(vec, other) VEC_APPEND(vec, (other)->items, (other)->count)

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define VEC_EACH(item, vec)                                                                        \
	for (__typeof__((vec)->items + 0) item = (vec)->items;                                     \
	     item && item < (vec)->items + (vec)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Removes the items for which CONDITION is false, and keeps the order of the rest. */
#define VEC_KEEP(item, vec, condition)                                                             \
	do {                                                                                       \
		size_t kept_ = 0;                                                                  \
		VEC_EACH(item, vec)                                                                \
			if (condition)                                                             \
				(vec)->items[kept_++] = *(item);                                   \
		(vec)->count = kept_;                                                              \
	} while (0)

#define VEC_SORT(vec, compare)                                                                     \
	vec_sort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare)

#define VEC_FREE(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* For the comparison functions of VEC_SORT. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void *vec_add(void *items_address, size_t *count, size_t *capacity, size_t item_size);
bool vec_append(void *items_address, size_t *count, size_t *capacity, size_t item_size,
		const void *from, size_t how_many);
void vec_sort(void *items, size_t count, size_t item_size,
	      int (*compare)(const void *, const void *));

#endif
