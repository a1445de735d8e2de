#include "base/table.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct table_entry {
	struct table_entry *chain, *previous, *next;
	uint64_t hash;
	size_t key_size, key_offset;
	uint64_t value[]; /* then the key */
};

static uint64_t hash_bytes(const unsigned char *bytes, size_t size)
{
	uint64_t hash = size;

	for (size_t at = 0; at < size; at += 8) {
		uint64_t word = 0;

		memcpy(&word, bytes + at, size - at < 8 ? size - at : 8);
		hash = (hash ^ word) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 29;
	}
	return hash ^ hash >> 32;
}

static struct table_entry *entry_of(const void *value)
{
	return (struct table_entry *)((const char *)value - offsetof(struct table_entry, value));
}

static struct table_entry **bucket_of(const struct table *table, uint64_t hash)
{
	return &table->buckets[hash & (table->bucket_count - 1)];
}

const void *table_key(const void *value)
{
	return (const char *)value + entry_of(value)->key_offset;
}

void *table_find(const struct table *table, const void *key, size_t key_size)
{
	uint64_t hash = hash_bytes(key, key_size);

	if (!table->count)
		return NULL;
	for (struct table_entry *entry = *bucket_of(table, hash); entry; entry = entry->chain)
		if (entry->hash == hash && entry->key_size == key_size &&
		    (!key_size || !memcmp(table_key(entry->value), key, key_size)))
			return entry->value;
	return NULL;
}

static void chain(struct table *table, struct table_entry *entry)
{
	struct table_entry **bucket = bucket_of(table, entry->hash);

	entry->chain = *bucket;
	*bucket = entry;
}

static bool grow(struct table *table)
{
	size_t count = table->bucket_count ? table->bucket_count * 2 : 16;
	struct table_entry **buckets = calloc(count, sizeof(struct table_entry *));

	if (!buckets)
		return false;
	free(table->buckets);
	table->buckets = buckets;
	table->bucket_count = count;
	for (struct table_entry *entry = table->first; entry; entry = entry->next)
		chain(table, entry);
	return true;
}

void *table_get(struct table *table, const void *key, size_t key_size, size_t value_size)
{
	void *found = table_find(table, key, key_size);
	size_t key_offset = (value_size + 7) & ~(size_t)7;
	struct table_entry *entry;

	if (found)
		return found;
	if (table->count == table->bucket_count && !grow(table))
		return NULL;
	entry = calloc(1, sizeof(*entry) + key_offset + key_size + 1);
	if (!entry)
		return NULL;
	entry->hash = hash_bytes(key, key_size);
	entry->key_size = key_size;
	entry->key_offset = key_offset;
	if (key_size)
		memcpy((char *)entry->value + key_offset, key, key_size);
	chain(table, entry);
	entry->previous = table->last;
	*(table->last ? &table->last->next : &table->first) = entry;
	table->last = entry;
	table->count++;
	return entry->value;
}

void table_remove(struct table *table, void *value)
{
	struct table_entry *entry = entry_of(value);
	struct table_entry **link = bucket_of(table, entry->hash);

	while (*link != entry)
		link = &(*link)->chain;
	*link = entry->chain;
	*(entry->previous ? &entry->previous->next : &table->first) = entry->next;
	*(entry->next ? &entry->next->previous : &table->last) = entry->previous;
	table->count--;
	free(entry);
}

void table_free(struct table *table)
{
	for (struct table_entry *entry = table->first, *next; entry; entry = next) {
		next = entry->next;
		free(entry);
	}
	free(table->buckets);
	*table = (struct table){ 0 };
}

void *table_next(const struct table *table, const void *value)
{
	struct table_entry *entry = value ? entry_of(value)->next : table->first;

	return entry ? entry->value : NULL;
}
