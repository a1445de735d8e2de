/* Streams that are fed through a buffer: those of Pulse clients, and of sound cards. */
#ifndef BPF_ABI_STREAMS_H
#define BPF_ABI_STREAMS_H

#include "abi/processes.h"

#define MAX_PULSE_RINGS 64 /* of one server, which takes no more clients either */
#define MAX_PCMS 256

/* The numbers of Pulse's protocol, but for the last. */
enum pulse_command {
	PULSE_DELETE = 4,
	PULSE_DRAIN = 12,
	PULSE_CORK = 41,
	PULSE_FLUSH = 42,
	PULSE_PREBUF = 60,
	PULSE_REQUEST = 61, /* from here on, the server speaks */
	PULSE_UNDERFLOW = 63,
	PULSE_KILLED = 64,
	PULSE_SUSPENDED = 76,
	PULSE_MOVED = 78,
	PULSE_STARTED = 86,
	PULSE_ENABLE_RING = 101,
	PULSE_AUDIO = 255
};

/* By its tgid. */
struct pulse_server {
	__u32 client; /* the pid of the only one that is wanted, or 0 */
	__u32 ring_count;
};

/* One direction of PulseAudio's "srbchannel", as its daemon keeps it. */
struct ring_state {
	__u64 count_address;
	__u32 capacity, padding;
	__u64 memory;
	__u32 read_index, write_index;
};

struct ring_pair {
	struct ring_state in, out;
};

struct pulse_ring_key {
	__u32 tgid, slot;
};

struct ring_cursor {
	__u32 index, skip; /* SKIP bytes of a frame are still to pass */
};

/* User space writes it once. */
struct pulse_ring {
	__u64 address; /* of a struct ring_pair */
	__u64 shared;  /* its first word, while it lives */
	__u64 socket;  /* the inode of its connection */
	__u32 descriptor;
	struct ring_cursor in, out;
};

/* ALSA's own numbers. */
enum pcm_state {
	PCM_OPEN,
	PCM_SETUP,
	PCM_PREPARED,
	PCM_RUNNING,
	PCM_XRUN,
	PCM_DRAINING
};

/* Offsets in ALSA's structs. Its module may load after the programs, so CO-RE cannot find them. */
struct pcm_layout {
	__u32 substream;				       /* in snd_pcm_file */
	__u32 number, runtime;				       /* in snd_pcm_substream */
	__u32 status, control, rate, period, buffer, boundary; /* in snd_pcm_runtime */
	__u32 is_known;
};

struct pcm_facts {
	__u64 id;
	char node[16];	/* as in /dev/snd */
	__u64 position; /* the program's, in frames */
	__s64 left;	/* what the card can still play, or record, without the program */
	__u32 subdevice, state, rate, period, buffer, records;
};

/* For the programs alone. Two in one slot can only cost each other the details of a cause. */
struct feeder {
	__u32 tgid;
	__u64 seen_at, due; /* from DUE on its stacks may explain a glitch; 0 for never */
	__u64 asked_at, usual_answer;
	__u64 slept_at; /* when any of its threads last did */
};

/* User space writes it. */
struct stream_watch {
	struct pcm_layout layout;
	__u8 may_serve_pulse[THREAD_FILTER_SIZE]; /* by tid; spares other threads a look-up */
};

#endif
