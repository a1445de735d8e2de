#include "kernel/large_maps.h"

#include "process/cores.h"

#include <bpf/bpf.h>
#include <string.h>
#include <unistd.h>

#define LARGE_BYTES (256 << 10)
#define ENTRY_OVERHEAD 64 /* of a hash table */

static bool is_large(const struct bpf_map *map)
{
	size_t entry = (size_t)bpf_map__value_size(map) + ENTRY_OVERHEAD;

	return entry * bpf_map__max_entries(map) >= LARGE_BYTES;
}

static void make_map(struct bpf_map *map)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = bpf_map__map_flags(map));
	struct claim claim = cores_claim();
	int fd = bpf_map_create(bpf_map__type(map), bpf_map__name(map), bpf_map__key_size(map),
				bpf_map__value_size(map), bpf_map__max_entries(map), &options);

	cores_release(&claim);
	if (fd < 0)
		return;
	bpf_map__reuse_fd(map, fd);
	close(fd);
}

void make_large_maps(struct bpf_object *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		bool starts_empty =
			!bpf_map__is_internal(map) || strstr(bpf_map__name(map), ".bss");

		if (starts_empty && bpf_map__autocreate(map) && is_large(map))
			make_map(map);
	}
}
