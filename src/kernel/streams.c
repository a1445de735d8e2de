#include "kernel/streams.h"

#include "kernel/kernel.h"

#include <bpf/btf.h>
#include <string.h>
#include <unistd.h>

#define PCM_MODULE "snd_pcm"

static uint8_t *filter_of(struct kernel *kernel, uint32_t tgid)
{
	return &kernel->shared->stream_watch.may_serve_pulse[tgid % THREAD_FILTER_SIZE];
}

bool kernel_set_pulse_server(struct kernel *kernel, uint32_t tgid,
			     const struct pulse_server *server)
{
	bool is_new =
		!bpf_map_update_elem(MAP_FD(kernel, pulse_servers), &tgid, server, BPF_NOEXIST);

	*filter_of(kernel, tgid) += is_new;
	return is_new ||
	       !bpf_map_update_elem(MAP_FD(kernel, pulse_servers), &tgid, server, BPF_EXIST);
}

void kernel_remove_pulse_server(struct kernel *kernel, uint32_t tgid)
{
	*filter_of(kernel, tgid) -= !bpf_map_delete_elem(MAP_FD(kernel, pulse_servers), &tgid);
}

bool kernel_set_pulse_ring(struct kernel *kernel, uint32_t tgid, uint32_t slot,
			   const struct pulse_ring *ring)
{
	return !bpf_map_update_elem(MAP_FD(kernel, pulse_rings),
				    &(struct pulse_ring_key){ tgid, slot }, ring, BPF_ANY);
}

void kernel_remove_pulse_ring(struct kernel *kernel, uint32_t tgid, uint32_t slot)
{
	bpf_map_delete_elem(MAP_FD(kernel, pulse_rings), &(struct pulse_ring_key){ tgid, slot });
}

static bool find_field(const struct btf *types, const char *owner, const char *name, __u32 *offset)
{
	int id = btf__find_by_name_kind(types, owner, BTF_KIND_STRUCT);
	const struct btf_type *type = id > 0 ? btf__type_by_id(types, id) : NULL;

	for (unsigned i = 0; type && i < btf_vlen(type); i++) {
		if (strcmp(btf__name_by_offset(types, btf_members(type)[i].name_off), name) != 0)
			continue;
		*offset = btf_member_bit_offset(type, i) / 8;
		return true;
	}
	return false;
}

static bool find_layout(const struct btf *types, struct pcm_layout *layout)
{
	return find_field(types, "snd_pcm_file", "substream", &layout->substream) &&
	       find_field(types, "snd_pcm_substream", "number", &layout->number) &&
	       find_field(types, "snd_pcm_substream", "runtime", &layout->runtime) &&
	       find_field(types, "snd_pcm_runtime", "status", &layout->status) &&
	       find_field(types, "snd_pcm_runtime", "control", &layout->control) &&
	       find_field(types, "snd_pcm_runtime", "rate", &layout->rate) &&
	       find_field(types, "snd_pcm_runtime", "period_size", &layout->period) &&
	       find_field(types, "snd_pcm_runtime", "buffer_size", &layout->buffer) &&
	       find_field(types, "snd_pcm_runtime", "boundary", &layout->boundary);
}

bool kernel_watch_cards(struct kernel *kernel)
{
	struct pcm_layout *layout = &kernel->shared->stream_watch.layout;
	struct btf *built_in = btf__load_vmlinux_btf(), *module = NULL;
	bool found;

	if (built_in && !access("/sys/kernel/btf/" PCM_MODULE, R_OK))
		module = btf__load_module_btf(PCM_MODULE, built_in);
	found = built_in && find_layout(module ?: built_in, layout);
	__atomic_store_n(&layout->is_known, found, __ATOMIC_SEQ_CST);
	btf__free(module);
	btf__free(built_in);
	return found;
}

void kernel_forget_cards(struct kernel *kernel)
{
	__atomic_store_n(&kernel->shared->stream_watch.layout.is_known, false, __ATOMIC_SEQ_CST);
}
