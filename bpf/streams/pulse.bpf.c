/*
 * Both Pulse servers tell a client that its stream ran dry, so their main threads' messages are
 * read as they pass: on a socket, or in a ring in shared memory. No sample of audio is sent on.
 */
#include "streams/streams.h"

#include "sched/log.h"

#define NO_CHANNEL 0xffffffff
#define LONGEST_FRAME (16 << 20)
#define NUMBER_TAG 'L'
#define FRAMES_AT_ONCE 512
#define LATE_MARGIN_NS 1000000

#define BIG_ENDIAN(word) __builtin_bswap32(word)

struct descriptor {
	__u32 length, channel, offset[2], flags;
};

/* The command, its serial number, and for those that matter here the stream. */
struct __attribute__((packed)) command {
	struct __attribute__((packed)) {
		__u8 tag;
		__u32 value;
	} numbers[3];
};

struct frame_start {
	struct descriptor descriptor;
	struct command command;
};

/* A walk through what is new in one direction of a ring. */
struct reading {
	__u64 memory;
	__u32 capacity, end, descriptor, is_sent;
	struct ring_cursor cursor;
};

MAP(pulse_servers, HASH, __u32, struct pulse_server, MAX_SERVERS, BPF_F_NO_PREALLOC);
MAP(pulse_rings, HASH, struct pulse_ring_key, struct pulse_ring, MAX_SERVERS *MAX_PULSE_RINGS,
    BPF_F_NO_PREALLOC);

static __always_inline struct pulse_server *this_server(void)
{
	__u32 tid = current_tid();

	return bpf_map_lookup_elem(&pulse_servers, &tid);
}

static __always_inline bool matters(__u32 command, bool is_sent)
{
	if (is_sent)
		return command == PULSE_REQUEST || command == PULSE_UNDERFLOW ||
		       command == PULSE_STARTED || command == PULSE_KILLED ||
		       command == PULSE_SUSPENDED || command == PULSE_MOVED ||
		       command == PULSE_ENABLE_RING;
	return command == PULSE_DELETE || command == PULSE_DRAIN || command == PULSE_CORK ||
	       command == PULSE_FLUSH || command == PULSE_PREBUF;
}

/* Returns whether the client is answering late. */
static __always_inline bool time_client(struct feeder *client, __u32 command, __u64 now)
{
	bool was_late = client->due && now > client->due;
	__u64 step = client->usual_answer / 16 + 1000;

	if (command == PULSE_REQUEST && !client->asked_at) {
		client->asked_at = now;
		client->due = now + 2 * client->usual_answer + LATE_MARGIN_NS;
	} else if (command == PULSE_UNDERFLOW) {
		client->due = now;
	} else if (command == PULSE_AUDIO || command < PULSE_REQUEST) {
		/* This follows the median. */
		if (client->asked_at && now - client->asked_at > client->usual_answer)
			client->usual_answer += step;
		else if (client->asked_at && client->usual_answer > step)
			client->usual_answer -= step;
		client->asked_at = client->due = 0;
		return was_late;
	}
	return false;
}

GLOBAL int send_pulse_message(__u32 descriptor, __u32 command, __u32 stream)
{
	struct pulse_server *server = this_server();
	struct file *file = file_of(descriptor);
	struct pulse_message_record *record;
	__u64 now = bpf_ktime_get_ns();
	__u32 client = 0, tgid;
	struct socket *socket;
	struct pid *peer;
	bool is_late;

	if (!server || (BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) != S_IFSOCK)
		return 0;
	socket = BPF_CORE_READ(file, private_data);
	peer = BPF_CORE_READ(socket, sk, sk_peer_pid);
	tgid = peer ? BPF_CORE_READ(peer, numbers[0].nr) : 0;
	if (tgid)
		client = settings.pid_namespace ? visible_id((__u64)peer) : tgid;
	if (server->client && server->client != client)
		return 0;
	note_feeder(current_tgid(), now);
	is_late = client && time_client(note_feeder(tgid, now), command, now);
	record = RESERVE(pulse_message);
	if (!record) {
		count_loss(LOST_GRAPH_EVENTS);
		return 0;
	}
	record->socket = BPF_CORE_READ(file, f_inode, i_ino);
	record->descriptor = descriptor;
	record->client = client;
	record->thread = current_tid();
	record->command = command;
	record->stream = stream;
	submit(&record->header, is_late && log_turns_fast(now) ? AT_ONCE : WHEN_CONVENIENT);
	return 0;
}

static __always_inline void read_command(__u32 descriptor, const struct command *command,
					 bool is_sent)
{
	__u32 number = BIG_ENDIAN(command->numbers[0].value);

	if (command->numbers[0].tag == NUMBER_TAG && command->numbers[1].tag == NUMBER_TAG &&
	    matters(number, is_sent))
		send_pulse_message(descriptor, number, BIG_ENDIAN(command->numbers[2].value));
}

static __always_inline void read_frame(__u32 descriptor, const struct frame_start *frame,
				       bool is_sent)
{
	if (frame->descriptor.channel == NO_CHANNEL)
		read_command(descriptor, &frame->command, is_sent);
	else if (!is_sent && frame->descriptor.length)
		send_pulse_message(descriptor, PULSE_AUDIO, BIG_ENDIAN(frame->descriptor.channel));
}

/*
 * Both servers read a frame's descriptor and its body apart. PulseAudio sends a short frame whole,
 * and pipewire-pulse in those two parts.
 */
GLOBAL int read_pulse_socket(long result)
{
	struct pt_regs *regs = user_registers();
	__u64 address = SYSCALL_ARG1(regs), size = result;
	int number = SYSCALL_NUMBER(regs);
	bool is_sent = number == NR_SENDTO || number == NR_SENDMSG || number == NR_WRITE;
	struct frame_start frame = { 0 };

	if ((!is_sent && number != NR_RECVFROM && number != NR_RECVMSG && number != NR_READ) ||
	    size < 2 * sizeof(frame.command.numbers[0]))
		return 0;
	if (number == NR_SENDMSG || number == NR_RECVMSG) {
		/* msg_iov, and its first iov_base. */
		bpf_probe_read_user(&address, sizeof(address), (void *)address + 16);
		bpf_probe_read_user(&address, sizeof(address), (void *)address);
	}
	/* Older verifiers must see the limit put on the very register that is passed. */
	barrier_var(size);
	if (size > sizeof(frame))
		size = sizeof(frame);
	if (bpf_probe_read_user(&frame, size, (void *)address))
		return 0;
	if (BIG_ENDIAN(frame.descriptor.length) > LONGEST_FRAME)
		read_command(SYSCALL_ARG0(regs), (struct command *)&frame, is_sent);
	else if (is_sent || result == sizeof(frame.descriptor))
		read_frame(SYSCALL_ARG0(regs), &frame, is_sent);
	return 0;
}

/* Returns 1 when there is no more to read. */
GLOBAL int read_from_ring(struct reading *reading)
{
	union {
		struct frame_start frame;
		char bytes[64], room[64 + sizeof(struct frame_start)];
	} copy = { .room = "" };
	__u64 left, passed, length, to_end;

	if (!reading)
		return 1;
	left = (reading->end + reading->capacity - reading->cursor.index) % reading->capacity;
	passed = left < reading->cursor.skip ? left : reading->cursor.skip;
	reading->cursor.skip -= passed;
	reading->cursor.index = (reading->cursor.index + passed) % reading->capacity;
	left -= passed;
	if (left < sizeof(struct descriptor))
		return 1;
	/* A frame may wrap. Its two parts go side by side, with room for the verifier's doubts. */
	to_end = reading->capacity - reading->cursor.index;
	bpf_probe_read_user(&copy.frame, sizeof(copy.frame),
			    (void *)reading->memory + reading->cursor.index);
	if (to_end < sizeof(copy.frame))
		bpf_probe_read_user(&AT(copy.bytes, to_end), sizeof(copy.frame),
				    (void *)reading->memory);
	length = BIG_ENDIAN(copy.frame.descriptor.length);
	/* The ring has gone round unseen. It is likely to stand between two frames now. */
	if (length > LONGEST_FRAME) {
		reading->cursor.index = reading->end;
		count_loss(LOST_GRAPH_EVENTS);
		return 1;
	}
	if (left < sizeof(copy.frame) && left < sizeof(copy.frame.descriptor) + length)
		return 1;
	reading->cursor.skip = sizeof(copy.frame.descriptor) + length;
	if (length)
		read_frame(reading->descriptor, &copy.frame, reading->is_sent);
	return 0;
}

static long read_next_frame(__u32 count, struct reading *reading)
{
	return read_from_ring(reading) != 0;
}

static __always_inline void read_direction(struct pulse_ring *ring, const struct ring_state *state,
					   bool is_sent)
{
	struct ring_cursor *cursor = is_sent ? &ring->out : &ring->in;
	struct reading reading = {
		state->memory,	  state->capacity, is_sent ? state->write_index : state->read_index,
		ring->descriptor, is_sent,	   *cursor
	};

	if (reading.end == cursor->index || reading.end >= reading.capacity)
		return;
	bpf_loop(FRAMES_AT_ONCE, read_next_frame, &reading, 0);
	*cursor = reading.cursor;
}

static long read_next_ring(__u32 slot, void *nothing)
{
	struct pulse_ring_key key = { current_tid(), slot };
	struct pulse_ring *ring = bpf_map_lookup_elem(&pulse_rings, &key);
	struct ring_pair pair;
	struct file *file;

	if (!ring || bpf_probe_read_user(&pair, sizeof(pair), (void *)ring->address))
		return 0;
	file = file_of(ring->descriptor);
	/* Its client has left. The next may get the same memory, but another socket. */
	if (pair.in.count_address != ring->shared ||
	    BPF_CORE_READ(file, f_inode, i_ino) != ring->socket)
		return 0;
	read_direction(ring, &pair.in, false);
	read_direction(ring, &pair.out, true);
	return 0;
}

GLOBAL int read_pulse_rings(void)
{
	struct pulse_server *server = this_server();

	if (server)
		bpf_loop(server->ring_count, read_next_ring, NULL, 0);
	return 0;
}
