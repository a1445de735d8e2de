#include "kernel/large_maps.h"

#include "base/clock.h"
#include "base/vec.h"
#include "process/cores.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#define PIECE_BYTES (256 << 10)
#define ENTRY_OVERHEAD 64 /* of a hash table */
/* Some of what is freed stays in the lists of single pages, and other programs take their share. */
#define SPARE_BYTES (16 << 20)
#define FREEING_US 20000 /* a kernel thread frees a map after it is closed */

/* About how much memory it takes, or 0 if it is small or must be left to libbpf. */
static size_t large_size(const struct bpf_map *map)
{
	size_t entry = bpf_map__value_size(map) ? bpf_map__value_size(map) + ENTRY_OVERHEAD : 1;
	size_t size = entry * bpf_map__max_entries(map);
	bool starts_empty = !bpf_map__is_internal(map) || strstr(bpf_map__name(map), ".bss");

	return starts_empty && bpf_map__autocreate(map) && size >= PIECE_BYTES ? size : 0;
}

/* The kernel hands out first what was freed last, and keeps its own memory apart from ours. */
void warm_memory_for_maps(const struct bpf_object *object)
{
	size_t size = SPARE_BYTES;
	VEC(int) pieces = { 0 };
	const struct bpf_map *map;

	bpf_object__for_each_map(map, object)
		size += large_size(map);
	for (size_t i = 0; i < size / PIECE_BYTES && VEC_ADD(&pieces); i++)
		pieces.items[i] = bpf_map_create(BPF_MAP_TYPE_ARRAY, "piece", sizeof(uint32_t),
						 PIECE_BYTES - getpagesize(), 1, NULL);
	/* The last came from whole blocks, which large maps need, and which must join up again. */
	while (pieces.count--)
		if (pieces.items[pieces.count] >= 0)
			close(pieces.items[pieces.count]);
	VEC_FREE(&pieces);
	usleep(FREEING_US);
}

static long switches(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* Returns about how long it held the core at a stretch. */
static uint64_t make_map(struct bpf_map *map, int priority)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = bpf_map__map_flags(map));
	struct claim claim = cores_claim(priority);
	long before = switches();
	uint64_t start = now_ns();
	int fd = bpf_map_create(bpf_map__type(map), bpf_map__name(map), bpf_map__key_size(map),
				bpf_map__value_size(map), bpf_map__max_entries(map), &options);
	uint64_t ns = (now_ns() - start) / (switches() - before ?: 1);

	cores_release(&claim);
	if (fd >= 0) {
		bpf_map__reuse_fd(map, fd);
		close(fd);
	}
	return ns;
}

uint64_t make_large_maps(struct bpf_object *object, int priority)
{
	uint64_t longest = 0;
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		uint64_t ns = large_size(map) ? make_map(map, priority) : 0;

		longest = MAX(longest, ns);
	}
	return longest;
}
