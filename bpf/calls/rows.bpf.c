/* Calls by key and by client. */
#include "calls/calls.h"

struct client {
	__u32 serial, closed;
};

MAP(clients, LRU_HASH, struct pointer_key, struct client, 8192, 0);

static __u32 last_client;

static __always_inline bool lists(const struct scheme *scheme, int list, __u64 key)
{
	for (__u32 i = 0; i < SCHEME_KEYS && i < scheme->counts[list]; i++)
		if (scheme->keys[list][i] == key)
			return true;
	return false;
}

/* A bit for each of the scheme's lists that has KEY. */
GLOBAL __u32 classify_key(__u32 scheme_number, __u64 key)
{
	const struct scheme *scheme = &AT(control.schemes, scheme_number - 1);

	return lists(scheme, KEYS_PAYLOAD, key) << KEYS_PAYLOAD |
	       lists(scheme, KEYS_CLOSING, key) << KEYS_CLOSING |
	       lists(scheme, KEYS_TRAILING, key) << KEYS_TRAILING;
}

/* A closed client's address is used again: the serial is what tells the two apart. */
GLOBAL __u32 client_serial(__u32 pid, __u64 address, __u32 classes)
{
	struct pointer_key key = { .pointer = address, .pid = pid };
	struct client *client = bpf_map_lookup_elem(&clients, &key), fresh = { 0 };

	if (client && (!client->closed || classes & (1 << KEYS_CLOSING | 1 << KEYS_TRAILING))) {
		if (classes & 1 << KEYS_CLOSING)
			client->closed = true;
		return client->serial;
	}
	fresh.serial = ADD(last_client, 1) + 1;
	fresh.closed = !!(classes & 1 << KEYS_CLOSING);
	if (bpf_map_update_elem(&clients, &key, &fresh, BPF_ANY))
		count_loss(LOST_CLIENTS);
	return fresh.serial;
}

static __always_inline int count_row(struct tally_key *key, const struct measure *measure,
				     __u32 bank)
{
	if (!add_to_tally(key, measure, bank))
		return 0;
	key->value = 0;
	key->what = NONE;
	key->detail = 0;
	if (add_to_tally(key, measure, bank))
		count_loss(LOST_CLIENTS);
	return 0;
}

GLOBAL __u64 count_rows(struct thread *thread, struct frame *frame, __u32 bank, __u64 ns)
{
	struct measure measure = { .ns = ns, .counted = true, .timed = true };
	struct callback_setup *setup;
	struct tally_key key;
	__u32 classes = 0;

	if (!thread || !frame)
		return 0;
	setup = &AT(control.callbacks, frame->callback);
	if (setup->flags & CALLS_HAVE_BYTES &&
	    (!setup->types[VALUE_BYTES].is_signed || (__s64)frame->values[VALUE_BYTES] > 0))
		measure.bytes = frame->values[VALUE_BYTES];
	if (setup->flags & CALLS_HAVE_KEY) {
		key = (struct tally_key){ .type = TALLY_KEY, .node = frame->node };
		key.value = frame->values[VALUE_KEY];
		count_row(&key, &measure, bank);
		if (setup->scheme) {
			classes = classify_key(setup->scheme, frame->values[VALUE_KEY]);
			if (!(classes & 1 << KEYS_PAYLOAD))
				measure.bytes = 0;
		}
	}
	if (setup->flags & CALLS_HAVE_CLIENT) {
		key = (struct tally_key){ .type = TALLY_CLIENT, .node = frame->node };
		key.value = frame->values[VALUE_CLIENT];
		key.detail = !!(classes & 1 << KEYS_CLOSING);
		if (control.schemes[0].counts[KEYS_CLOSING])
			key.what = client_serial(thread->pid, key.value, classes);
		count_row(&key, &measure, bank);
	}
	return measure.bytes;
}
