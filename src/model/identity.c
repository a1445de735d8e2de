#include "model/identity.h"

#include "model/names.h"

#include <string.h>

/* The number of the list that is PREFIX followed by NAME. The empty list is 0. */
static size_t extend(struct identities *identities, size_t prefix, const char *name, size_t length)
{
	struct {
		size_t prefix;
		char name[sizeof(struct long_text)];
	} key;
	size_t *number;

	length = length < sizeof(key.name) ? length : sizeof(key.name);
	key.prefix = prefix;
	memcpy(key.name, name, length);
	number = table_get(&identities->table, &key, sizeof(prefix) + length, sizeof(*number));
	if (!number) {
		identities->out_of_memory = true;
		return 0;
	}
	if (!*number)
		*number = identities->table.count;
	return *number;
}

static size_t extend_by(struct identities *identities, size_t prefix, const char *name)
{
	return extend(identities, prefix, name ?: "", name ? strlen(name) : 0);
}

static size_t extend_by_number(struct identities *identities, size_t prefix, size_t number)
{
	return extend(identities, prefix, (const char *)&number, sizeof(number));
}

/* Roots of one name are paired in rounds, the surest first, and within a round in order. */
enum pairing_round {
	SAME_PID,
	SAME_COMM,
	ANY_PROCESS,
	PAIRING_ROUNDS
};

struct pairing {
	const struct cbt_snapshot *runs[2];
	struct partner *partners[2];
	struct identities keys;
	struct table slots; /* of int: how many had a key, or an old node's id + 1 */
	struct table addresses;
};

static int *pairing_slot(struct pairing *pairing, size_t key)
{
	int *slot = table_get(&pairing->slots, &key, sizeof(key), sizeof(*slot));

	pairing->keys.out_of_memory |= !slot;
	return slot;
}

/* The slot of the next with KEY on SIDE, which the one in that place on the other side shares. */
static int *next_in_order(struct pairing *pairing, size_t key, int side)
{
	struct identities *keys = &pairing->keys;
	int *seen = pairing_slot(pairing, extend_by(keys, key, side ? "new" : "old"));

	return seen ? pairing_slot(pairing, extend_by_number(keys, key, (size_t)++ * seen)) : NULL;
}

/* Both are parts of one run then, in which another process or address is not this one. */
static bool is_in_both_runs(const struct pairing *pairing, int pid)
{
	return snapshot_process(pairing->runs[0], pid) && snapshot_process(pairing->runs[1], pid);
}

/* An address under which a callback ran. */
struct address {
	bool in_run[2], placed;
	const char *partner;
};

static size_t callback_key(struct pairing *pairing, const struct node *node)
{
	struct identities *keys = &pairing->keys;

	return extend_by(keys, extend_by(keys, extend_by(keys, 0, "address"), node->name),
			 node->module);
}

/* NULL if the node has none. */
static struct address *address_of(struct pairing *pairing, const struct node *node)
{
	struct address *address;
	size_t key;

	if (!node_is_named_by_address(node))
		return NULL;
	key = extend_by(&pairing->keys, callback_key(pairing, node), node->instance);
	address = table_get(&pairing->addresses, &key, sizeof(key), sizeof(*address));
	pairing->keys.out_of_memory |= !address;
	return address;
}

static void pair_address(struct pairing *pairing, int side, const struct node *node)
{
	struct address *address = address_of(pairing, node);
	int *slot;

	if (!address || address->in_run[!side] ||
	    is_in_both_runs(pairing, node->pid ?: pairing->runs[side]->pid))
		return;
	slot = address->placed ? NULL : next_in_order(pairing, callback_key(pairing, node), side);
	address->placed = true;
	if (slot && !side)
		*slot = node->id + 1;
	else if (slot && *slot)
		address->partner = snapshot_node(pairing->runs[0], *slot - 1)->instance;
	pairing->partners[side][node->id].instance = address->partner ?: node->instance;
}

/* Addresses move between runs, so a callback's that only one run has are paired in order. */
static void pair_addresses(struct pairing *pairing)
{
	for (int side = 0; side < 2; side++) {
		VEC_EACH(node, &pairing->runs[side]->nodes) {
			struct address *address = address_of(pairing, node);

			if (address)
				address->in_run[side] = true;
		}
	}
	for (int side = 0; side < 2; side++)
		VEC_EACH(node, &pairing->runs[side]->nodes)
			pair_address(pairing, side, node);
}

static void pair_root(struct pairing *pairing, enum pairing_round round, int side,
		      const struct node *root)
{
	const struct process_info *process = snapshot_process(pairing->runs[side], root->pid);
	struct identities *keys = &pairing->keys;
	size_t key = extend_by_number(keys, 0, (size_t)round * NODE_KINDS + root->kind);
	int *slot;

	if (round != SAME_PID && is_in_both_runs(pairing, root->pid))
		return;
	key = extend_by(keys, extend_by(keys, key, root->name),
			pairing->partners[side][root->id].instance);
	if (round == SAME_PID)
		key = extend_by_number(keys, key, (size_t)root->pid);
	else if (round == SAME_COMM)
		key = extend_by(keys, key, process ? process->comm : NULL);
	slot = next_in_order(pairing, key, side);
	if (slot && !side) {
		*slot = root->id + 1;
	} else if (slot && *slot) {
		pairing->partners[0][*slot - 1].root = root->id;
		pairing->partners[1][root->id].root = *slot - 1;
	}
}

static struct partner *no_partners(const struct cbt_snapshot *snapshot)
{
	struct partner *partners = calloc(snapshot->nodes.count + 1, sizeof(*partners));

	for (size_t i = 0; partners && i < snapshot->nodes.count; i++)
		partners[i] = (struct partner){ NO_NODE, snapshot->nodes.items[i].instance };
	return partners;
}

struct partner *pair_nodes(const struct cbt_snapshot *old, const struct cbt_snapshot *new)
{
	struct pairing pairing = { .runs = { old, new },
				   .partners = { no_partners(old), no_partners(new) } };
	bool ready = pairing.partners[0] && pairing.partners[1];

	if (ready)
		pair_addresses(&pairing);
	for (int step = 0; ready && step < 2 * PAIRING_ROUNDS; step++) {
		int side = step % 2;

		CHILD_EACH(root, pairing.runs[side], NO_NODE)
			if (node_is_per_process(pairing.runs[side], root) &&
			    pairing.partners[side][root->id].root == NO_NODE)
				pair_root(&pairing, step / 2, side, root);
	}
	table_free(&pairing.keys.table);
	table_free(&pairing.slots);
	table_free(&pairing.addresses);
	free(pairing.partners[0]);
	if (ready && !pairing.keys.out_of_memory)
		return pairing.partners[1];
	free(pairing.partners[1]);
	return NULL;
}

int root_tag(const struct cbt_snapshot *snapshot, const struct node *node,
	     const struct partner *partners)
{
	if (!node_is_per_process(snapshot, node))
		return 0;
	if (!partners)
		return node->id + 1;
	return partners[node->id].root == NO_NODE ? -node->id - 1 : partners[node->id].root + 1;
}

size_t *node_identities(struct identities *identities, const struct cbt_snapshot *snapshot,
			const struct partner *partners)
{
	size_t *numbers = calloc(snapshot->nodes.count + 1, sizeof(*numbers));

	if (!numbers)
		return NULL;
	VEC_EACH(node, &snapshot->nodes) {
		size_t tag = (size_t)root_tag(snapshot, node, partners);
		size_t above = node->parent == NO_NODE ? extend_by_number(identities, 0, tag)
						       : numbers[node->parent];
		struct node paired = *node;

		if (partners)
			paired.instance = partners[node->id].instance;
		numbers[node->id] = extend_by(identities, above, node_name(snapshot, &paired).text);
	}
	return numbers;
}

/* Without what compilers add to the copies that they make, or a library's version or number. */
static size_t stem_length(const char *name)
{
	static const char *const suffixes[] = { " [clone ", ".constprop", ".isra", ".part",
						".cold",    ".lto_priv",  ".llvm", ".so" };
	size_t length = strlen(name);

	for (const char *at = strpbrk(name, ". "); at; at = strpbrk(at + 1, ". ")) {
		for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
			size_t size = strlen(suffixes[i]);

			if (!strncmp(at, suffixes[i], size) &&
			    (*at == ' ' || strchr(".#", at[size])))
				return (size_t)(at - name);
		}
	}
	return length;
}

size_t finding_identity(struct identities *identities, const struct cbt_snapshot *snapshot,
			const struct finding *finding)
{
	const struct node *node = snapshot_node(snapshot, finding->node);
	const char *parts[] = { finding_kind_names[finding->kind], scope_names[finding->scope],
				finding->name, finding->detail, node ? node->name : NULL };
	const struct stack *stack = finding->stack;
	const char *previous = NULL;
	size_t number = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
		number = extend_by(identities, number, parts[i]);
	for (size_t i = 0; stack && i < stack->count; i++) {
		const struct stack_frame *frame = &stack->frames[i];
		/* Addresses move, so a run of frames without symbols is just its module. */
		const char *name = frame->function ?: frame->module;

		/* The runtime's inner frames differ between machines. */
		if (name && name != previous && !frame_is_runtime(frame)) {
			number = extend(identities, number, name, stem_length(name));
			previous = name;
		}
		if (node && frame->function && frame->function == node->name)
			break;
	}
	return number;
}
