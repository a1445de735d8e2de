/* How far the stream has come at each input of a stage, by its time stamps. */
#include "pipelines/pipelines.h"

/* A larger jump is a seek, a loop or a new file. Frames that are lost still take their time. */
#define MOST_REORDERING_NS 500000000LL
#define LONGEST_LEAP_NS 1000000000LL

static struct link blank_link;

GLOBAL int add_link(__u64 address)
{
	struct pointer_key key = { .pointer = address, .pid = current_tgid() };

	bpf_map_update_elem(&stage_links, &key, &blank_link, BPF_NOEXIST);
	return 0;
}

static __always_inline int add_fact(const struct tally_key *key, const struct measure *measure)
{
	if (add_to_tally(key, measure, begin_writing()))
		count_loss(LOST_NODES);
	end_writing();
	return 0;
}

GLOBAL int count_fact(__u32 node, enum stage_fact fact, __u64 ns)
{
	struct tally_key key = { .type = TALLY_STAGE, .node = node, .detail = fact };
	struct measure measure = { .ns = ns, .counted = true, .timed = true };

	return node == NONE ? 0 : add_fact(&key, &measure);
}

/* False if the buffer is no new frame, or there is no earlier one to measure it from. */
static __always_inline bool follow_link(const struct stage_entry *entry, __u32 node, __u64 sender,
					__u64 now, struct measure *measure)
{
	struct link *link = find_link(entry->link);
	struct progress *last;
	__s64 step;

	if (!link)
		return false;
	last = &link->progress;
	step = (__s64)(entry->stamp - last->stamp);
	measure->ns = now - last->at;
	if (last->epoch != entry->epoch || last->at < control.enabled_at ||
	    (sender && (last->sender != sender || last->receiver != entry->instance)) ||
	    step < -MOST_REORDERING_NS ||
	    step > (__s64)measure->ns + last->step + LONGEST_LEAP_NS) {
		step = last->at && step > 0 ? step : 0;
		*last = (struct progress){ entry->stamp, now,	 entry->epoch,
					   step,	 sender, entry->instance };
		return false;
	}
	/* Where GStreamer's buffers state their length, the time stamps tell how much is missing.
	 */
	if (entry->follows_hole && (!entry->length || entry->fact != FACT_FRAME) &&
	    (step || last->step))
		count_fact(node, FACT_BREAK, 0);
	/* Pictures that were captured in a burst share one place in the stream. */
	if (!step || (entry->fact == FACT_VIDEO_FRAME && (__u64)step < last->length / 4))
		return false;
	last->at = now;
	last->length = entry->length;
	if (entry->length > last->longest)
		last->longest = entry->length;
	else if (entry->length && entry->length < last->longest - last->longest / 16 &&
		 step > (__s64)last->longest)
		count_fact(node, FACT_CUT_SHORT, last->longest);
	if (step > 0) {
		last->stamp = entry->stamp;
		last->step = step;
		measure->bytes = step;
	}
	measure->timed = true;
	measure->blocked = entry->length != 0;
	measure->blocked_ns = entry->length;
	return true;
}

static __always_inline void count_other_speed(__u32 node, __u64 sink)
{
	__u64 ns = read_second_played(STAGE_OBJECT(sink));

	if (ns)
		count_fact(node, FACT_OTHER_SPEED, ns);
}

GLOBAL int count_arrival(struct thread *thread, __u32 node, __u64 now)
{
	struct tally_key key = { .type = TALLY_STAGE, .node = node };
	struct measure measure = { .counted = true };
	const struct stage_entry *entry;

	if (!thread || !thread->pipeline.entry.fact || node == NONE)
		return 0;
	entry = &thread->pipeline.entry;
	key.value = thread->pipeline.run.is_element ? thread->pipeline.sender : 0;
	key.what = (__u32)entry->link / 8;
	key.detail = entry->fact;
	if (entry->stamp == NO_STAMP && entry->fact != FACT_PULL)
		key.detail = FACT_UNSTAMPED;
	/* At first, the picture that it waited for may not have been seen. */
	thread->pipeline.run.is_reordered =
		entry->may_be_reordered && now < control.enabled_at + MOST_REORDERING_NS;
	if (entry->stamp != NO_STAMP && !follow_link(entry, node, key.value, now, &measure))
		return 0;
	thread->pipeline.run.is_reordered |= measure.timed && !measure.bytes;
	if (measure.timed && entry->traits & STAGE_IS_SINK && entry->traits & STAGE_KEEPS_TIME)
		count_other_speed(node, entry->instance);
	return add_fact(&key, &measure);
}
