/* FFmpeg's contexts. These offsets hold from version 5 to 8; user space gives those that move. */
#include "pipelines/pipelines.h"

#define CODEC_MEDIA 12
#define CODEC_CODEC 16
#define FORMAT_DEMUXER 8
#define FORMAT_MUXER 16
#define FORMAT_STREAMS 48
#define FILTER_FILTER 8
#define FILTER_GRAPH 80
#define LINK_SOURCE 0
#define LINK_DESTINATION 16
#define PACKET_TIMES 8
#define PACKET_STREAM 36
#define PACKET_FLAGS 40
#define PACKET_IS_CORRUPT 2
#define PACKET_LENGTH 64
#define MEDIA_VIDEO 0
#define MEDIA_AUDIO 1
#define NO_TICKS ((__s64)(1ULL << 63))
#define SECOND 1000000000ULL
#define SHORTEST_PICTURE_NS 2000000

struct time_base {
	__u32 numerator, denominator;
};

static __always_inline __u64 to_ns(__u64 ticks, struct time_base base)
{
	__u64 scale = base.numerator * SECOND;

	return ticks / base.denominator * scale +
	       ticks % base.denominator * scale / base.denominator;
}

GLOBAL int read_packet(struct stage_entry *entry, __u64 packet, __u64 time_base, __u32 media)
{
	struct time_base base = { 0 };
	struct {
		__s64 presented, decoded;
	} times;
	__s64 length = (__s64)user_word(packet + PACKET_LENGTH), stamp;

	bpf_probe_read_user(&base, sizeof(base), (void *)time_base);
	if (!entry || media > MEDIA_AUDIO || !base.numerator || !base.denominator ||
	    bpf_probe_read_user(&times, sizeof(times), (void *)(packet + PACKET_TIMES)))
		return 0;
	stamp = times.decoded != NO_TICKS ? times.decoded : times.presented;
	if (stamp < 0)
		return 0;
	entry->stamp = to_ns(stamp, base);
	entry->length = length > 0 ? to_ns(length, base) : 0;
	/* Where it knows no frame rate, FFmpeg may state one tick. */
	if (media == MEDIA_VIDEO && entry->length < SHORTEST_PICTURE_NS)
		entry->length = 0;
	entry->follows_hole = user_word(packet + PACKET_FLAGS) & PACKET_IS_CORRUPT;
	entry->fact = media == MEDIA_VIDEO ? FACT_VIDEO_FRAME : FACT_AUDIO_FRAME;
	return 0;
}

GLOBAL int read_ffmpeg_call(const struct site *site, const struct hit *hit,
			    struct stage_entry *entry)
{
	const struct stage_setup *setup;
	__u64 object, packet, stream, name, kind = FILTER_FILTER;

	if (!site || !hit || !entry)
		return 0;
	setup = stage_setup_of(site->callback);
	entry->link = object = hit->args[0];
	packet = hit->args[1];
	switch (setup->call) {
	case CALL_FILTER_GRAPH:
	case CALL_GRAPH_END:
		if (setup->call == CALL_GRAPH_END)
			object = user_word(object + FILTER_GRAPH);
		entry->instance = object ? meet_stage(object, 0, site->callback) : 0;
		return 0;
	case CALL_DEMUXER:
		kind = FORMAT_DEMUXER;
		break;
	case CALL_DECODER:
		read_packet(entry, packet, object + setup->time_base,
			    user_word(object + CODEC_MEDIA));
		__attribute__((fallthrough));
	case CALL_ENCODER:
		entry->ends_input = !packet;
		__attribute__((fallthrough));
	case CALL_CODEC:
		kind = CODEC_CODEC;
		break;
	case CALL_MUXER:
		kind = FORMAT_MUXER;
		entry->link = stream = user_word(user_word(object + FORMAT_STREAMS) +
						 8ULL * (__u32)user_word(packet + PACKET_STREAM));
		read_packet(entry, packet, stream + setup->time_base,
			    user_word(user_word(stream + setup->parameters)));
		break;
	case CALL_FILTER_INPUT:
	case CALL_FILTER_OUTPUT:
		object = user_word(object + (setup->call == CALL_FILTER_INPUT ? LINK_DESTINATION
									      : LINK_SOURCE));
		break;
	default:
		break;
	}
	/* Codecs, formats and filters all begin with their name. */
	name = user_word(user_word(object + kind));
	entry->instance = name ? meet_stage(object, name, site->callback) : 0;
	return 0;
}
