#include "base/vec.h"

#include <string.h>

void *vec_add(void *items_address, size_t *count, size_t *capacity, size_t item_size)
{
	char *items;

	memcpy(&items, items_address, sizeof(items));
	if (*count == *capacity) {
		size_t larger = *capacity ? *capacity * 2 : 2;

		items = reallocarray(items, larger, item_size);
		if (!items)
			return NULL;
		memcpy(items_address, &items, sizeof(items));
		*capacity = larger;
	}
	return memset(items + (*count)++ * item_size, 0, item_size);
}

bool vec_append(void *items_address, size_t *count, size_t *capacity, size_t item_size,
		const void *from, size_t how_many)
{
	for (size_t i = 0; i < how_many; i++) {
		void *item = vec_add(items_address, count, capacity, item_size);

		if (!item)
			return false;
		memcpy(item, (const char *)from + i * item_size, item_size);
	}
	return true;
}

void vec_sort(void *items, size_t count, size_t item_size,
	      int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, item_size, compare);
}
