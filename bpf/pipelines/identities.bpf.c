/* Which stage a call runs. A freed object's address is used again, so its name counts too. */
#include "pipelines/pipelines.h"
#include "ring.h"

static __always_inline void announce_stage(__u64 instance, const __u64 *name, __u32 callback)
{
	struct pointer_key key = { .pointer = instance, .pid = current_tgid() };
	struct stage_record *record = RESERVE(stage);
	struct stage stage = { .stamp = NO_STAMP, .late_stamp = NO_STAMP };

	if (!record)
		return; /* the next call tries again */
	if (is_gstreamers(stage_setup_of(callback)->call))
		stage.traits = read_element_traits(STAGE_OBJECT(instance));
	record->instance = instance;
	record->callback = callback;
	record->traits = stage.traits;
	__builtin_memcpy(record->name, name, sizeof(record->name));
	submit(&record->header, AT_ONCE);
	bpf_map_update_elem(&stages, &key, &stage, BPF_NOEXIST);
}

GLOBAL __u64 meet_stage(__u64 object, __u64 name, __u32 callback)
{
	__u64 text[STAGE_NAME_SIZE / 8] = { 0 }, hash = 0, instance;

	if (name)
		bpf_probe_read_user_str(text, sizeof(text), (void *)name);
#pragma unroll
	for (int i = 0; i < STAGE_NAME_SIZE / 8; i++)
		hash = (hash + text[i]) * MIXER;
	instance = STAGE_OBJECT(object) | hash >> STAGE_HASH_SHIFT << STAGE_HASH_SHIFT;
	if (!find_stage(instance))
		announce_stage(instance, text, callback);
	return instance;
}

GLOBAL int only_meet_stage(const struct site *site, const struct hit *hit)
{
	struct stage_entry entry;

	if (site && hit)
		read_entry(site, hit, &entry);
	return 0;
}
