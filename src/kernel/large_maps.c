#include "kernel/large_maps.h"

#include "base/clock.h"
#include "process/cores.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define LARGE_BYTES (256 << 10)
#define ENTRY_OVERHEAD 64 /* of a hash table */

static bool is_large(const struct bpf_map *map)
{
	size_t entry = (size_t)bpf_map__value_size(map) + ENTRY_OVERHEAD;

	return entry * bpf_map__max_entries(map) >= LARGE_BYTES;
}

static long switches(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* Returns about how long it held the core at a stretch. */
static uint64_t make_map(struct bpf_map *map)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = bpf_map__map_flags(map));
	struct claim claim = cores_claim();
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

uint64_t make_large_maps(struct bpf_object *object)
{
	uint64_t longest = 0;
	struct bpf_map *map;

	bpf_object__for_each_map(map, object)
	{
		bool starts_empty =
			!bpf_map__is_internal(map) || strstr(bpf_map__name(map), ".bss");

		if (starts_empty && bpf_map__autocreate(map) && is_large(map)) {
			uint64_t ns = make_map(map);

			longest = ns > longest ? ns : longest;
		}
	}
	return longest;
}
