/*
 * Passing over large frames unread. This is guesswork that only chooses what is copied: user space
 * unwinds exactly, so a wrong hop can cut a stack short, but never falsify it.
 */
#include "stacks/reading.h"

/* What announced a frame may be stale, and the live word a little further on: so we read on. */
#define READ_ON_SHARE 16
#define MOST_READ_ON 2048

MAP(large_frames, HASH, struct large_frame_key, __u32, MAX_LARGE_FRAME_KEYS, BPF_F_NO_PREALLOC);

struct large_frame_filter large_frame_filter = { 0 };

static __always_inline bool may_be_code(const struct cursor *cursor, __u64 word)
{
	return (word - cursor->code_start < cursor->code_size ||
		word - cursor->libraries_start < cursor->libraries_size) &&
	       word - cursor->sp >= cursor->end - cursor->sp;
}

/* Keeps SLOT if it holds what looks like a return address. A guess must also follow a call. */
GLOBAL int try_landing(struct cursor *cursor, __u32 slot, bool is_guess)
{
	__u64 word, last;

	if (!cursor || slot >= cursor->end - cursor->sp)
		return 0;
	cursor->work_ns += READ_NS;
	if (bpf_probe_read_user(&word, sizeof(word), (void *)(cursor->sp + slot)))
		return 0;
	word = CODE_ADDRESS(word);
	if (!may_be_code(cursor, word))
		return 0;
	/* A uretprobe's trampoline starts a page. */
	if (is_guess && !(settings.uretprobe && word % 4096 == 0) &&
	    (bpf_probe_read_user(&last, sizeof(last), (void *)(word - sizeof(last))) ||
	     !may_end_in_call(last)))
		return 0;
	AT(cursor->hops.landings, cursor->hops.next_landing++) = slot;
	return 0;
}

/* Both architectures keep the return address just above where the frame pointer points. */
static __always_inline void try_pointers(struct cursor *cursor, __u32 from)
{
	for (int i = 0; i < POINTERS; i++) {
		__u32 pointer = cursor->hops.pointers[i];

		cursor->hops.pointers[i] = 0;
		if (pointer > from)
			try_landing(cursor, pointer + 8, true);
	}
}

/* The nearest one at or above FROM, or NONE. */
GLOBAL __u32 next_landing(struct cursor *cursor, __u32 from)
{
	if (!cursor)
		return NONE;
	/* In the cursor, where the verifier does not follow its values. */
	cursor->hops.nearest = NONE;
	for (int i = 0; i < LANDINGS; i++)
		if (cursor->hops.landings[i] >= from &&
		    cursor->hops.landings[i] < ONCE(cursor->hops.nearest))
			ONCE(cursor->hops.nearest) = cursor->hops.landings[i];
	return cursor->hops.nearest;
}

/* A frame of this SIZE begins at START. */
static __always_inline void enter_frame(struct cursor *cursor, __u32 start, __u32 size)
{
	struct hops *hops = &cursor->hops;
	__u32 end, read_on;

	if (size == BY_FRAME_POINTER)
		try_pointers(cursor, start);
	else
		try_landing(cursor, start + size - 8, false);
	end = next_landing(cursor, start + 1);
	if (end == NONE || start < hops->frame_end)
		return;
	read_on = (end - start) / READ_ON_SHARE;
	hops->leave_at = start + (read_on < MOST_READ_ON ? read_on : MOST_READ_ON);
	hops->frame_end = end;
}

static __always_inline void note_pointer(struct cursor *cursor, __u64 word)
{
	struct hops *hops = &cursor->hops;
	__u64 offset = word - cursor->sp;

	if (offset < cursor->end - cursor->sp && offset % 8 == 0 &&
	    offset != AT(hops->pointers, hops->next_pointer))
		AT(hops->pointers, ++hops->next_pointer) = offset;
}

GLOBAL int plan_first_hop(struct cursor *cursor)
{
	struct pt_regs *regs = user_registers();
	struct large_frame_key key = { REGISTER_IP(regs) / LEAF_GRAIN, .is_leaf = true };
	__u32 *size;

	if (!cursor)
		return 0;
	__builtin_memset(&cursor->hops, 0, sizeof(cursor->hops));
	note_pointer(cursor, REGISTER_FP(regs));
	key.tgid = cursor->tgid;
	size = bpf_map_lookup_elem(&large_frames, &key);
	if (size && !cursor->resumed_step)
		enter_frame(cursor, 0, *size);
	return 0;
}

GLOBAL int plan_hop(struct cursor *cursor)
{
	struct large_frame_key key = { 0 };
	__u32 *size, index;

	if (!cursor)
		return 0;
	index = __builtin_popcountll(~cursor->notable & (ONCE(cursor->notable) - 1));
	cursor->notable &= cursor->notable - 1;
	key.address = CODE_ADDRESS(AT(cursor->block, index));
	if (key.address - cursor->sp < cursor->end - cursor->sp) {
		note_pointer(cursor, key.address);
		return 0;
	}
	key.tgid = cursor->tgid;
	size = may_be_code(cursor, key.address) ? bpf_map_lookup_elem(&large_frames, &key) : NULL;
	if (size)
		enter_frame(cursor, cursor->block_address + 8ULL * index + 8 - cursor->sp, *size);
	return 0;
}

GLOBAL int hop(struct cursor *cursor)
{
	__u32 here, landing;

	if (!cursor)
		return 0;
	here = cursor->address - cursor->sp;
	/* A frame that we were not told of may still have a frame pointer. */
	if (cursor->dry_blocks >= DRY_BLOCKS)
		try_pointers(cursor, here);
	else if (here < cursor->hops.leave_at || here > cursor->hops.frame_end)
		return 0;
	landing = next_landing(cursor, here);
	if (landing == NONE || landing < here + SAVED_REGISTER_BYTES)
		return 0;
	cursor->address = cursor->sp + landing - SAVED_REGISTER_BYTES;
	cursor->hops.frame_end = cursor->dry_blocks = 0;
	cursor->partial = true;
	return 0;
}
