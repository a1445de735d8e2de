#include "servers/pipewire_names.h"

#include "base/clock.h"
#include "format/json/scan.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_LIMIT_SECONDS 3
#define LONGEST_DUMP (32 << 20)
#define MOST_OBJECTS 16384

/* What matters of one entry of the dump. */
struct entry {
	uint32_t id, from, to;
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
	} else if (!strcmp(key, "application.process.id") && (is_text || is_number)) {
		entry->node.pid = read_number(json);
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
		/* What a client says of itself is wrong in Flatpak, but a Pulse client has no
		 * other. */
		if (!entry.is_pulse)
			entry.node.pid = entry.peer_pid;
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
	if (ok && links.count)
		spread_upstream(nodes, links.items, links.count);
	table_free(&clients);
	VEC_FREE(&links);
	free(json);
	return ok;
}

/* The C library's own would signal threads that the child does not have. */
static bool become_user(const struct server *server)
{
	return (geteuid() == server->uid && getegid() == server->gid) ||
	       (!syscall(SYS_setgroups, 0, NULL) &&
		!syscall(SYS_setresgid, server->gid, server->gid, server->gid) &&
		!syscall(SYS_setresuid, server->uid, server->uid, server->uid));
}

static void run_dump(const struct server *server, int output, char **variables)
{
	const struct rlimit size = { LONGEST_DUMP, LONGEST_DUMP }, none = { 0 };
	char *words[] = { "pw-dump", "--no-colors", NULL };
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	sigset_t unblocked;

	sigemptyset(&unblocked);
	if (nothing < 0 || setsid() < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
	    dup2(output, STDOUT_FILENO) < 0 || dup2(nothing, STDERR_FILENO) < 0 ||
	    syscall(SYS_close_range, 3, ~0U, 0) || chdir("/") || setrlimit(RLIMIT_FSIZE, &size) ||
	    setrlimit(RLIMIT_CORE, &none) || sigprocmask(SIG_SETMASK, &unblocked, NULL) ||
	    !become_user(server))
		_exit(1);
	alarm(TIME_LIMIT_SECONDS + 1); /* in case we die first */
	execve("/usr/bin/pw-dump", words, variables);
	execve("/usr/local/bin/pw-dump", words, variables);
	_exit(1);
}

bool name_request_begin(struct name_request *request, const struct server *server,
			const char *socket)
{
	char remote[PATH_MAX + 32];
	/* None of the user's settings, and no bus that could start a service. */
	char *variables[] = { remote,
			      "XDG_CONFIG_HOME=/nonexistent",
			      "DISABLE_RTKIT=1",
			      "DBUS_SESSION_BUS_ADDRESS=disabled:",
			      "DBUS_SYSTEM_BUS_ADDRESS=disabled:",
			      NULL };
	int output = memfd_create("pw-dump", MFD_CLOEXEC);
	pid_t child;

	snprintf(remote, sizeof(remote), "PIPEWIRE_REMOTE=%s", socket);
	child = output < 0 ? -1 : fork();
	if (!child)
		run_dump(server, output, variables);
	if (child > 0)
		*request = (struct name_request){ child, output, .began_at = now_ns() };
	else if (output >= 0)
		close(output);
	return child > 0;
}

void name_request_cancel(struct name_request *request)
{
	if (!request->child)
		return;
	kill(request->child, SIGKILL);
	waitpid(request->child, NULL, 0);
	close(request->output);
	request->child = 0;
}

enum request_state name_request_poll(struct name_request *request, bool waits, struct table *nodes)
{
	struct rusage used = { 0 };
	FILE *dump;
	bool ok;

	while (!wait4(request->child, NULL, WNOHANG, &used)) {
		if (now_ns() > request->began_at + TIME_LIMIT_SECONDS * SECOND) {
			name_request_cancel(request);
			return REQUEST_FAILED;
		}
		if (!waits)
			return REQUEST_PENDING;
		usleep(5000);
	}
	request->child = 0;
	request->cpu_ns = (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * SECOND +
			  (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * MICROSECOND;
	dump = fdopen(request->output, "r");
	if (!dump) {
		close(request->output);
		return REQUEST_FAILED;
	}
	ok = !fseek(dump, 0, SEEK_SET) && pipewire_read_names(dump, nodes);
	fclose(dump);
	return ok ? REQUEST_ANSWERED : REQUEST_FAILED;
}
