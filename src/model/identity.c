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

size_t *node_identities(struct identities *identities, const struct cbt_snapshot *snapshot)
{
	size_t *numbers = calloc(snapshot->nodes.count + 1, sizeof(*numbers));

	if (!numbers)
		return NULL;
	VEC_EACH(node, &snapshot->nodes)
		numbers[node->id] =
			extend_by(identities, node->parent == NO_NODE ? 0 : numbers[node->parent],
				  node_text(snapshot, node).text);
	return numbers;
}

/* Without what compilers add to the copies that they make, or a library's version. */
static size_t stem_length(const char *name)
{
	static const char *const suffixes[] = { " [clone ", ".constprop", ".isra", ".part",
						".cold",    ".lto_priv",  ".llvm", ".so" };
	size_t length = strlen(name);

	for (const char *at = strpbrk(name, ". "); at; at = strpbrk(at + 1, ". ")) {
		for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
			size_t size = strlen(suffixes[i]);

			if (!strncmp(at, suffixes[i], size) &&
			    (*at == ' ' || at[size] == '.' || !at[size]))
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
