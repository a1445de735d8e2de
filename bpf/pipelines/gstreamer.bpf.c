/* GStreamer's objects. All but a list's layout are public, and the same in every 1.x. */
#include "pipelines/pipelines.h"

#define OBJECT_NAME 32
#define OBJECT_PARENT 40
#define OBJECT_FLAGS 48
#define PAD_TASK 128
#define PAD_PEER 264
#define PAD_LINKS_FUNCTION 448
#define ELEMENT_BASE_TIME 160
#define ELEMENT_SOURCE_PADS 192
#define ELEMENT_SOURCE_LIST 200
#define ELEMENT_SINK_PADS 208
#define ELEMENT_IS_SINK 32
#define ELEMENT_IS_SOURCE 64
#define BASE_CLASS_PAD 264
#define SOURCE_IS_LIVE 296
#define SINK_SYNCS 472
#define BUFFER_TIMES 72
#define LIST_BUFFERS 64
#define LIST_LENGTH 72

GLOBAL int is_ghost(const struct site *site, const struct hit *hit, __u64 pad)
{
	return site && hit &&
	       user_word(pad + PAD_LINKS_FUNCTION) ==
		       hit->ip - site->distance + stage_setup_of(site->callback)->proxy_function;
}

GLOBAL __u64 read_pads_parent(__u64 pad)
{
	return user_word(pad + OBJECT_PARENT);
}

GLOBAL __u64 read_element_name(__u64 element)
{
	return user_word(element + OBJECT_NAME);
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

	return (queues ? STAGE_QUEUES_FRAMES : 0) |
	       (flags & ELEMENT_IS_SOURCE ? STAGE_IS_SOURCE : 0) |
	       (flags & ELEMENT_IS_SINK ? STAGE_IS_SINK : 0) |
	       (has_base_class && keeps_time == 1 ? STAGE_KEEPS_TIME : 0);
}

static __always_inline void read_buffer(__u64 buffer, struct stage_entry *entry)
{
	struct {
		__u64 presented, decoded, length;
	} times;

	if (bpf_probe_read_user(&times, sizeof(times), (void *)(buffer + BUFFER_TIMES)))
		return;
	entry->stamp = times.decoded != NO_STAMP ? times.decoded : times.presented;
	entry->length = times.length != NO_STAMP ? times.length : 0;
}

GLOBAL int read_pad(const struct site *site, const struct hit *hit, struct stage_entry *entry)
{
	__u64 element[(ELEMENT_BASE_TIME - OBJECT_NAME) / 8 + 1], peer;
	enum stage_call call;

	if (!site || !hit || !entry)
		return 0;
	call = stage_setup_of(site->callback)->call;
	peer = user_word(hit->args[0] + PAD_PEER);
	if (!peer || is_ghost(site, hit, peer))
		return 0;
	entry->object = user_word(peer + OBJECT_PARENT);
	bpf_probe_read_user(element, sizeof(element), (void *)(entry->object + OBJECT_NAME));
	entry->name = element[0];
	entry->epoch = element[(ELEMENT_BASE_TIME - OBJECT_NAME) / 8];
	entry->link = peer;
	entry->fact = call == CALL_PULL ? FACT_PULL : FACT_FRAME;
	if (call == CALL_PUSH)
		read_buffer(hit->args[1], entry);
	if (call == CALL_PUSH_LIST && (__u32)user_word(hit->args[1] + LIST_LENGTH)) {
		read_buffer(user_word(user_word(hit->args[1] + LIST_BUFFERS)), entry);
		entry->length = 0; /* of the first buffer only */
	}
	return 0;
}
