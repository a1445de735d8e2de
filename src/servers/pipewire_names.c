#include "servers/pipewire_names.h"

#include "format/json/scan.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#define MOST_OBJECTS 16384

/* What matters of one entry of the dump. */
struct entry {
	uint32_t id, from, to;
	int input_ports, output_ports;
	char type[40];
	struct node_name node;
	pid_t peer_pid; /* which the kernel vouches for */
	bool is_pulse;
};

struct link {
	uint32_t from, to;
};

/* A property's number may come as text. */
static int read_number(struct scanner *json)
{
	if (scan_peek(json) == '"')
		return (int)(strtol(scan_text(json), NULL, 10) & INT_MAX);
	return (int)(scan_signed(json, INT64_MIN, INT64_MAX) & INT_MAX);
}

static void read_property(struct scanner *json, const char *key, struct entry *entry)
{
	bool is_text = scan_peek(json) == '"';
	bool is_number = scan_peek(json) >= '0' && scan_peek(json) <= '9';

	if (!strcmp(key, "node.name") && is_text) {
		snprintf(entry->node.name, sizeof(entry->node.name), "%.127s", scan_text(json));
	} else if (!strcmp(key, "node.name") && is_number) {
		snprintf(entry->node.name, sizeof(entry->node.name), "%g", scan_real(json));
	} else if (!strcmp(key, "media.class") && is_text) {
		const char *class = scan_text(json);

		entry->node.is_heard = strstr(class, "Sink") || strstr(class, "Stream/Input") ||
				       strstr(class, "Audio/Duplex");
	} else if (!strcmp(key, "client.api") && is_text) {
		entry->is_pulse = !strcmp(scan_text(json), "pipewire-pulse");
	} else if (!strcmp(key, "client.id") && (is_text || is_number)) {
		entry->node.client = read_number(json);
	} else if (!strcmp(key, "pipewire.sec.pid") && (is_text || is_number)) {
		entry->peer_pid = read_number(json);
	} else {
		scan_skip(json);
	}
}

/* DEPTH is 0 for the entry, 1 for its "info" and 2 for the "props" of that. */
static void read_object(struct scanner *json, struct entry *entry, int depth)
{
	char key[64];

	scan_open(json, '{');
	while (scan_more(json, '}')) {
		snprintf(key, sizeof(key), "%.63s", scan_key(json));
		if (depth == 2)
			read_property(json, key, entry);
		else if (!strcmp(key, depth ? "props" : "info") && scan_peek(json) == '{')
			read_object(json, entry, depth + 1);
		else if (!depth && !strcmp(key, "id"))
			entry->id = read_number(json);
		else if (!depth && !strcmp(key, "type"))
			snprintf(entry->type, sizeof(entry->type), "%.39s", scan_text(json));
		/* pw-dump writes no valid JSON for those of a newer server. */
		else if (!strcmp(key, "params") && scan_peek(json) == '{')
			scan_skip_brackets(json);
		else if (!strcmp(key, "n-input-ports"))
			entry->input_ports = read_number(json);
		else if (!strcmp(key, "n-output-ports"))
			entry->output_ports = read_number(json);
		else if (!strcmp(key, "output-node-id"))
			entry->from = read_number(json);
		else if (!strcmp(key, "input-node-id"))
			entry->to = read_number(json);
		else
			scan_skip(json);
	}
}

static void spread_upstream(struct table *nodes, const struct link *links, size_t count)
{
	bool changed = true;

	/* A path of more nodes than a graph can have is forged. */
	for (size_t round = 0; changed && round < MOST_MEMBERS; round++) {
		changed = false;
		for (const struct link *link = links + count; link-- > links;) {
			struct node_name *from = table_find(nodes, &link->from, sizeof(link->from));
			const struct node_name *to = table_find(nodes, &link->to, sizeof(link->to));

			if (from && !from->is_heard && (!to || to->is_heard))
				from->is_heard = changed = true;
		}
	}
}

static void group_by_links(struct table *nodes, const struct link *links, size_t count)
{
	bool changed = true;

	for (size_t round = 0; changed && round < MOST_MEMBERS; round++) {
		changed = false;
		for (const struct link *link = links; link < links + count; link++) {
			struct node_name *from = table_find(nodes, &link->from, sizeof(link->from));
			struct node_name *to = table_find(nodes, &link->to, sizeof(link->to));

			if (!from || !to || from->group == to->group)
				continue;
			from->group = to->group = MIN(from->group, to->group);
			changed = true;
		}
	}
}

bool node_may_have_input(const struct node_name *node, uint32_t id)
{
	for (size_t i = 0; i < node->input_count; i++)
		if (i == MOST_INPUTS || node->inputs[i] == id)
			return true;
	return false;
}

static void add_input(struct table *nodes, const struct link *link)
{
	struct node_name *to = table_find(nodes, &link->to, sizeof(link->to));

	if (to && !node_may_have_input(to, link->from) && to->input_count++ < MOST_INPUTS)
		to->inputs[to->input_count - 1] = link->from;
}

static void store(struct table *table, const struct entry *entry)
{
	struct node_name *kept = table_get(table, &entry->id, sizeof(entry->id), sizeof(*kept));

	if (kept)
		*kept = entry->node;
}

bool pipewire_read_names(FILE *dump, struct table *nodes)
{
	struct scanner *json = malloc(sizeof(*json));
	VEC(struct link) links = { 0 };
	struct table clients = { 0 };
	struct cbt_error error;
	bool ok;

	if (!json)
		return false;
	scan_start(json, dump, &error);
	scan_open(json, '[');
	while (nodes->count + clients.count + links.count < MOST_OBJECTS && scan_more(json, ']')) {
		struct entry entry = { .node.client = -1 };

		read_object(json, &entry, 0);
		entry.node.pid = entry.peer_pid;
		entry.node.group = entry.id;
		/* What only takes sound in records it, or sends it elsewhere. */
		entry.node.is_heard |= entry.input_ports && !entry.output_ports;
		/* That process runs the node. The application is a member of its graph. */
		if (entry.is_pulse)
			strncat(entry.node.name, " in pipewire-pulse",
				sizeof(entry.node.name) - strlen(entry.node.name) - 1);
		if (!strcmp(entry.type, "PipeWire:Interface:Node"))
			store(nodes, &entry);
		else if (!strcmp(entry.type, "PipeWire:Interface:Client"))
			store(&clients, &entry);
		else if (!strcmp(entry.type, "PipeWire:Interface:Link") && VEC_ADD(&links))
			links.items[links.count - 1] = (struct link){ entry.from, entry.to };
	}
	TABLE_EACH(struct node_name, node, nodes) {
		uint32_t id = node->client;
		const struct node_name *client = table_find(&clients, &id, sizeof(id));

		node->pid = client ? client->pid : 0;
	}
	VEC_EACH(link, &links)
		add_input(nodes, link);
	ok = !json->failed && nodes->count + clients.count + links.count < MOST_OBJECTS;
	if (ok && links.count) {
		spread_upstream(nodes, links.items, links.count);
		group_by_links(nodes, links.items, links.count);
	}
	table_free(&clients);
	VEC_FREE(&links);
	free(json);
	return ok;
}

bool pipewire_ask_for_names(struct user_command *command, const struct server *server,
			    const char *socket)
{
	char remote[PATH_MAX + 32];
	char *words[] = { "pw-dump", "--no-colors", NULL };
	/* None of the user's settings, and no bus that could start a service. */
	char *variables[] = { remote,
			      "XDG_CONFIG_HOME=/nonexistent",
			      "DISABLE_RTKIT=1",
			      "DBUS_SESSION_BUS_ADDRESS=disabled:",
			      "DBUS_SYSTEM_BUS_ADDRESS=disabled:",
			      NULL };

	snprintf(remote, sizeof(remote), "PIPEWIRE_REMOTE=%s", socket);
	return user_command_begin(command, server, words, variables);
}
