/* GStreamer's objects. All but a list's layout are public, and the same in every 1.x. */
#include "pipelines/pipelines.h"

#define OBJECT_NAME 32
#define OBJECT_PARENT 40
#define OBJECT_FLAGS 48
#define PAD_TASK 128
#define PAD_PEER 264
#define PAD_LINKS_FUNCTION 448
#define ELEMENT_SOURCE_PADS 192
#define ELEMENT_SOURCE_LIST 200
#define ELEMENT_SINK_PADS 208
#define ELEMENT_IS_SINK 32
#define ELEMENT_IS_SOURCE 64
#define BASE_CLASS_PAD 264
#define SOURCE_IS_LIVE 296
#define SINK_SEGMENT_RATE 352
#define SINK_SYNCS 472
#define BUFFER_FLAGS 16
#define BUFFER_IS_DISCONTINUOUS 64
#define BUFFER_IS_DELTA_UNIT 8192
#define BUFFER_TIMES 72
#define LIST_BUFFERS 64
#define LIST_LENGTH 72

#define DOUBLE_ONE 0x3ff0000000000000
#define SPEED_OCTAVES 10 /* on either side of 1 */

static __u32 links_made;

/* A pad or an element that takes a freed one's address has to be linked before it gets buffers. */
GLOBAL int forget_pads(void)
{
	ADD(links_made, 1);
	return 0;
}

/* An element of the base classes for sources and sinks begins with its only pad. */
GLOBAL int read_element_traits(__u64 element)
{
	__u32 flags = user_word(element + OBJECT_FLAGS);
	__u16 sources = user_word(element + ELEMENT_SOURCE_PADS);
	__u16 sinks = user_word(element + ELEMENT_SINK_PADS);
	bool has_base_class =
		sources + sinks == 1 &&
		user_word(user_word(element + BASE_CLASS_PAD) + OBJECT_PARENT) == element;
	__u32 keeps_time = user_word(element + (sinks ? SINK_SYNCS : SOURCE_IS_LIVE));
	bool queues =
		sinks && user_word(user_word(user_word(element + ELEMENT_SOURCE_LIST)) + PAD_TASK);

	return (queues ? STAGE_QUEUES_FRAMES : 0) | (sinks > 1 ? STAGE_JOINS_INPUTS : 0) |
	       (flags & ELEMENT_IS_SOURCE ? STAGE_IS_SOURCE : 0) |
	       (flags & ELEMENT_IS_SINK ? STAGE_IS_SINK : 0) |
	       (has_base_class && keeps_time == 1 ? STAGE_KEEPS_TIME : 0);
}

/* BPF has no floating point, so this divides by the fraction and shifts by the exponent. */
GLOBAL __u64 read_second_played(__u64 sink)
{
	__u64 rate = user_word(sink + SINK_SEGMENT_RATE) << 1 >> 1;
	__u64 octave = (rate >> 52) - (DOUBLE_ONE >> 52) + SPEED_OCTAVES;
	__u64 fraction = 1 << 20 | (rate >> 32 & 0xfffff);

	if (rate == DOUBLE_ONE || octave > 2ULL * SPEED_OCTAVES)
		return 0;
	return (1000000000ULL << (20 + SPEED_OCTAVES)) / fraction >> octave;
}

/* Not inlined, since meet_stage needs the stack. */
GLOBAL int read_buffer(__u64 address, struct stage_entry *entry)
{
	struct {
		__u32 flags;
		__u8 unread[BUFFER_TIMES - BUFFER_FLAGS - sizeof(__u32)];
		__u64 presented, decoded, length;
	} buffer;

	if (!entry ||
	    bpf_probe_read_user(&buffer, sizeof(buffer), (void *)(address + BUFFER_FLAGS)))
		return 0;
	entry->stamp = buffer.decoded != NO_STAMP ? buffer.decoded : buffer.presented;
	entry->length = buffer.length != NO_STAMP ? buffer.length : 0;
	entry->may_be_reordered = buffer.flags & BUFFER_IS_DELTA_UNIT && buffer.decoded == NO_STAMP;
	entry->follows_hole = buffer.flags & BUFFER_IS_DISCONTINUOUS;
	return 0;
}

GLOBAL __u64 meet_owner(const struct site *site, const struct hit *hit, __u64 pad)
{
	__u64 element = user_word(pad + OBJECT_PARENT);

	if (!site || !hit || !element ||
	    user_word(pad + PAD_LINKS_FUNCTION) ==
		    hit->ip - site->distance + stage_setup_of(site->callback)->proxy_function)
		return 0;
	return meet_stage(element, user_word(element + OBJECT_NAME), site->callback);
}

/* Not inlined, since meet_stage needs the stack. */
GLOBAL int remember_ends(__u64 pad, struct stage_entry *entry, __u32 links)
{
	struct stage *receiver = entry ? find_stage(entry->instance) : NULL;
	struct link *link;

	if (!entry)
		return 0;
	entry->traits = receiver ? receiver->traits : 0;
	/* One that could not be announced is to be met again. */
	if ((entry->sender && !find_stage(entry->sender)) || (entry->instance && !receiver))
		return 0;
	link = find_link(entry->link);
	if (link)
		link->ends = (struct pad_ends){ pad, entry->sender, entry->instance, links,
						entry->traits };
	return 0;
}

/* This look-up spares six reads of the target, each of which takes as long. */
static __always_inline void find_ends(const struct site *site, const struct hit *hit,
				      struct stage_entry *entry)
{
	struct link *link = find_link(entry->link);
	__u32 links = ONCE(links_made);

	if (link && link->ends.pad == hit->args[0] && link->ends.links_made == links) {
		entry->sender = link->ends.sender;
		entry->instance = link->ends.receiver;
		entry->traits = link->ends.traits;
		return;
	}
	entry->sender = meet_owner(site, hit, hit->args[0]);
	entry->instance = meet_owner(site, hit, entry->link);
	remember_ends(hit->args[0], entry, links);
}

GLOBAL int read_pad(const struct site *site, const struct hit *hit, struct stage_entry *entry)
{
	enum stage_call call;

	if (!site || !hit || !entry)
		return 0;
	call = stage_setup_of(site->callback)->call;
	entry->link = user_word(hit->args[0] + PAD_PEER);
	if (entry->link)
		find_ends(site, hit, entry);
	if (!entry->instance)
		return 0;
	entry->epoch = user_word(STAGE_OBJECT(entry->instance) + ELEMENT_BASE_TIME);
	entry->fact = call == CALL_PULL ? FACT_PULL : FACT_FRAME;
	if (call == CALL_PUSH)
		read_buffer(hit->args[1], entry);
	if (call == CALL_PUSH_LIST && (__u32)user_word(hit->args[1] + LIST_LENGTH)) {
		read_buffer(user_word(user_word(hit->args[1] + LIST_BUFFERS)), entry);
		entry->length = 0; /* of the first buffer only */
	}
	return 0;
}

GLOBAL int count_element_event(__u64 element, __u32 callback, __u32 pid)
{
	__u64 instance = meet_stage(element, user_word(element + OBJECT_NAME), callback);
	const struct stage_setup *setup = stage_setup_of(callback);

	return count_fact(find_node(NONE, setup->node_callback, instance, pid),
			  setup->call == CALL_ERROR ? FACT_ERROR : FACT_TAKE, 0);
}
