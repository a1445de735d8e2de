/* The stages of a pipeline. All of this needs settings.has_stages. */
#ifndef BPF_PIPELINES_PIPELINES_H
#define BPF_PIPELINES_PIPELINES_H

#include "calls/calls.h"

#define ELEMENT_BASE_TIME 160 /* it changes with every pause */

/* What outlasts a stage's calls, on whichever thread they run. */
struct stage {
	struct own_time uncounted;
	__u64 stamp; /* of the latest buffer that it was given, if it queues them */
	__u64 late_stamp;
	__u8 traits;
	__u8 is_flushed; /* a codec whose input has ended */
};

MAP(stages, LRU_HASH, struct pointer_key, struct stage, MAX_STAGES, 0);

/* How far the stream has come over a link. */
struct progress {
	__u64 stamp, at, epoch;
	__s64 step;		/* the latest, since a slide show has only long ones */
	__u64 sender, receiver; /* a freed pad's address is used again */
	__u64 length, longest;	/* of the latest frame, and of any */
};

/* The instances at two linked pads; 0 for a ghost pad or its inner side, which only pass on. */
struct pad_ends {
	__u64 pad, sender, receiver;
	__u32 links_made; /* when these were read */
	__u8 traits;	  /* of the receiver */
};

/* All that a buffer needs lies together, since each entry of a table costs two cache misses. */
struct link {
	struct pad_ends ends;
	struct progress progress;
};

MAP(stage_links, LRU_HASH, struct pointer_key, struct link, MAX_STAGES, 0);

int add_link(__u64 address);

/* Makes it if it is new. */
static __always_inline struct link *find_link(__u64 address)
{
	struct pointer_key key = { .pointer = address, .pid = current_tgid() };
	struct link *link = bpf_map_lookup_elem(&stage_links, &key);

	if (link)
		return link;
	add_link(address);
	return bpf_map_lookup_elem(&stage_links, &key);
}

static __always_inline struct stage *find_stage(__u64 instance)
{
	struct pointer_key key = { .pointer = instance, .pid = current_tgid() };

	return bpf_map_lookup_elem(&stages, &key);
}

static __always_inline const struct stage_setup *stage_setup_of(__u32 callback)
{
	return &AT(control.callbacks, callback).stage;
}

static __always_inline bool runs_stage(__u32 callback)
{
	return settings.has_stages && stage_setup_of(callback)->call;
}

static __always_inline bool is_gstreamers(enum stage_call call)
{
	return call <= CALL_DROP;
}

/* 0 if it cannot be read. */
static __always_inline __u64 user_word(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* ---- gstreamer.bpf.c, ffmpeg.bpf.c ---- */

int read_pad(const struct site *site, const struct hit *hit, struct stage_entry *entry);
int read_ffmpeg_call(const struct site *site, const struct hit *hit, struct stage_entry *entry);
int read_element_traits(__u64 element);
/* How long SINK takes to play a second of the stream, in ns; 0 at the ordinary speed. */
__u64 read_second_played(__u64 sink);
int forget_pads(void);
int count_element_event(__u64 element, __u32 callback, __u32 pid);

/* Fills in ENTRY, whose instance is 0 if the call runs no stage. */
static __always_inline void read_entry(const struct site *site, const struct hit *hit,
				       struct stage_entry *entry)
{
	enum stage_call call = stage_setup_of(site->callback)->call;

	*entry = (struct stage_entry){ .stamp = NO_STAMP };
	if (call <= CALL_PULL)
		read_pad(site, hit, entry);
	else if (!is_gstreamers(call))
		read_ffmpeg_call(site, hit, entry);
}

/* ---- pauses.bpf.c ---- */

int follow_state(__u64 element, __u32 transition);
/* When the stage that THREAD runs ceased to play; 0 if it has not. */
__u64 paused_since(struct thread *thread);
int was_sink_paused(const struct stage_run *run);

/* ---- identities.bpf.c, links.bpf.c ---- */

/* Its instance. A stage that is new is told to user space. */
__u64 meet_stage(__u64 object, __u64 name, __u32 callback);
/* In place of a call, while nothing is measured. */
int only_meet_stage(const struct site *site, const struct hit *hit);

int count_fact(__u32 node, enum stage_fact fact, __u64 ns);
int count_arrival(struct thread *thread, __u32 node, __u64 now);

/* ---- stages.bpf.c ---- */

/* Like open_frame, but the stage that was running is suspended, and no parent. */
int open_stage(struct thread *thread, int parent, const struct site *site, const struct hit *hit);
int close_stage(struct thread *thread, int index);
/* The thread's syscall has failed with ERROR. */
int note_stage_error(struct thread *thread, int error);

static __always_inline void begin_stretch(struct thread *thread)
{
	struct frame *frame = &AT(thread->frames, thread->pipeline.frame);

	frame->start = read_usage(thread, &frame->usage);
	if (frame->flags & FRAME_ROOT) {
		thread->call_start = frame->start;
		forget_episodes(thread);
	}
}

/* FRAME has ended unseen. */
static __always_inline void drop_stage(struct thread *thread, const struct frame *frame)
{
	if (stage_setup_of(frame->callback)->call == CALL_CLOCK_WAIT)
		begin_stretch(thread);
	else
		thread->pipeline.suspended = 0;
}

#endif
