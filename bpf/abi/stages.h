/* The stages of a pipeline: GStreamer's elements, and FFmpeg's codecs, filters and formats. */
#ifndef BPF_ABI_STAGES_H
#define BPF_ABI_STAGES_H

#include "abi/limits.h"

#define MAX_STAGES 4096 /* and as many links between them, and suspended calls */
#define STAGE_NAME_SIZE 64

/* An instance is its object's address, with a hash of its name from this bit up. */
#define STAGE_HASH_SHIFT 48
#define STAGE_OBJECT(instance) ((instance) & ((1ULL << STAGE_HASH_SHIFT) - 1))

/* What the first two arguments of a function that runs a stage are. */
enum stage_call {
	CALL_OF_NO_STAGE,
	CALL_PUSH,	 /* a pad and a buffer */
	CALL_PUSH_LIST,	 /* a pad and a list of buffers */
	CALL_PULL,	 /* a pad */
	CALL_CLOCK_WAIT, /* the second points at how late the caller was */
	CALL_PAUSE_TASK, /* the pad whose thread is to rest, as at the end of the stream */
	CALL_ERROR,	 /* the element that has posted an error, on any thread */
	CALL_TAKE,	 /* the sink from which the application asks for a buffer, on any thread */
	CALL_DROP,	 /* the element that has dropped a buffer */
	CALL_DEMUXER,	 /* its context */
	CALL_DECODER,	 /* its context and a packet */
	CALL_ENCODER,	 /* its context and a frame */
	CALL_CODEC,	 /* its context, and the frame or packet that it is to fill */
	CALL_MUXER,	 /* its context and a packet */
	CALL_FILTER_GRAPH,
	CALL_GRAPH_END,	    /* the filter by which frames enter or leave a graph */
	CALL_FILTER,	    /* its context */
	CALL_FILTER_INPUT,  /* the link into it */
	CALL_FILTER_OUTPUT, /* the link out of it */
};

struct stage_setup {
	union {
		__s32 proxy_function; /* how far the one that marks ghost pads is from this one */
		struct {
			__u16 time_base, parameters; /* offsets in a decoder or a muxer's stream */
		};
	};
	__u16 frame_errors;  /* the offset of the flags in a frame that the call fills; or 0 */
	__u16 node_callback; /* the functions of one stage share its node */
	__u8 call;
	__u8 only_adds_time; /* to the next call of its stage */
};

enum stage_trait {
	STAGE_IS_SOURCE = 1,
	STAGE_IS_SINK = 2,
	STAGE_KEEPS_TIME = 4,	 /* a live source, or a sink that waits for each buffer's time */
	STAGE_QUEUES_FRAMES = 8, /* it has an input, and a thread of its own for its output */
	STAGE_JOINS_INPUTS = 16, /* it has several, whose threads wait there for one another */
};

/* The detail of a TALLY_STAGE. Its duration is what the comment says. */
enum stage_fact {
	FACT_INPUT_WAIT = 1, /* a sleep until there was something to work on */
	FACT_FULL_WAIT,	     /* a sleep of whoever filled it, until there was room */
	FACT_CLOCK_WAIT,
	FACT_PAUSE, /* a sink held a buffer until the pipeline played */
	FACT_LATE,  /* by how much a buffer was */
	FACT_DROP,
	FACT_BREAK, /* a buffer that is marked as following a hole */
	FACT_ERROR,
	FACT_FAILED_IO, /* a syscall whose error ends a stream */
	FACT_TAKE,
	FACT_FLUSH,	  /* a call that gave out what a codec still held at the end of its input */
	FACT_HELD,	  /* how much of the stream lay between its input and its output */
	FACT_OTHER_SPEED, /* a frame in slow or fast motion: how long a second of those plays */
	FACT_DAMAGE,	  /* a frame that was decoded with errors */
	FACT_CUT_SHORT, /* a frame after a hole that was shorter than others: the longest so far */
	/* For the rest, `value` is the stage at the other end, and `what` tells links apart. */
	FACT_PULL,
	FACT_UNSTAMPED,
	/*
	 * The time since the link's last frame. `bytes` sums the steps of their time stamps,
	 * `blocked` counts the frames that state their length, and `blocked_ns` sums those.
	 */
	FACT_FRAME,
	FACT_VIDEO_FRAME,
	FACT_AUDIO_FRAME,
};

#endif
