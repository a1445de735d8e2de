/* PipeWire. Its daemon maps every node's activation record, and BPF reads them there. */
#include "base/clock.h"
#include "kernel/servers.h"
#include "process/procfs.h"
#include "servers/pipewire_runs.h"
#include "servers/thread_graph.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define MEMFDS "/memfd:pipewire-memfd"
#define LOCK ".lock"
#define TURNS_TO_DOUBT 500 /* so many without a sensible record show another layout */
/* However fast nodes come and go, pw-dump gets one part in so many of a core. */
#define NAMING_SHARE 50
#define LINKS_FRESH_NS (5 * SECOND)
#define MAPPINGS_FRESH_NS (10 * SECOND) /* word of a change may have been lost */

struct pipewire {
	struct pipewire_nodes nodes;
	struct thread_graph threads; /* in place of the nodes, if the layout is unknown */
	struct server_entry entry;
	uint64_t inodes[MAX_ACTIVATIONS];
	uint64_t signature, mapped_at; /* of its memory, when it was last listed */
	bool has_remapped, distrusts_records;

	char socket[PATH_MAX];
	struct user_command request;
	bool wants_names, has_warned;
	uint64_t named_at, may_ask_at;
};

/* Calls VISIT with each descriptor's name and target, until that returns true. */
static bool find_descriptor(int proc_fd, bool (*visit)(void *, int, const char *, const char *),
			    void *context)
{
	DIR *list = procfs_open_list(proc_fd, "fd");
	char target[PATH_MAX];
	bool found = false;

	for (struct dirent *entry; list && !found && (entry = readdir(list));) {
		ssize_t length = readlinkat(dirfd(list), entry->d_name, target, sizeof(target) - 1);

		target[MAX(length, 0)] = '\0';
		found = visit(context, dirfd(list), entry->d_name, target);
	}
	if (list)
		closedir(list);
	return found;
}

/* Only the daemon holds the lock beside a socket. Its clients may have the same name. */
static bool is_socket_lock(void *socket, int folder, const char *name, const char *target)
{
	size_t length = strlen(target) - strlen(LOCK);
	char beside[PATH_MAX];
	struct stat file;

	(void)name;
	if (*target != '/' || strlen(target) <= strlen(LOCK) || strcmp(target + length, LOCK) != 0)
		return false;
	snprintf(beside, sizeof(beside), "../root%.*s", (int)MIN(length, PATH_MAX - 8), target);
	if (fstatat(folder, beside, &file, AT_SYMLINK_NOFOLLOW) || !S_ISSOCK(file.st_mode))
		return false;
	if (socket)
		snprintf(socket, PATH_MAX, "%.*s", (int)length, target);
	return true;
}

static bool recognises(int proc_fd, const char *comm)
{
	return !strcmp(comm, "pipewire") && find_descriptor(proc_fd, is_socket_lock, NULL);
}

static bool note_record(void *inodes, int folder, const char *name, const char *target)
{
	struct stat file;

	if (!strncmp(target, MEMFDS, strlen(MEMFDS)) && !fstatat(folder, name, &file, 0) &&
	    file.st_size == ACTIVATION_BYTES)
		table_get(inodes, &(uint64_t){ file.st_ino }, sizeof(uint64_t), sizeof(uint64_t));
	return false;
}

/* RECORDS has the address of each by its inode. A record keeps its slot while it lives. */
static void assign_slots(struct pipewire *pipewire, struct table *records)
{
	struct server_entry *entry = &pipewire->entry;
	size_t slot = 0;

	for (size_t i = 0; i < entry->activation_count; i++) {
		uint64_t *address = table_find(records, &pipewire->inodes[i], sizeof(uint64_t));

		entry->activations[i] = address ? *address : 0;
		if (address)
			table_remove(records, address);
		if (!entry->activations[i])
			pipewire_nodes_vacate(&pipewire->nodes, i);
	}
	TABLE_EACH(uint64_t, address, records) {
		while (slot < MAX_ACTIVATIONS && entry->activations[slot])
			slot++;
		pipewire->nodes.server->host->books->refused += slot == MAX_ACTIVATIONS;
		if (slot == MAX_ACTIVATIONS)
			continue;
		entry->activations[slot] = *address;
		pipewire->nodes.filled_at[slot] = pipewire->mapped_at;
		memcpy(&pipewire->inodes[slot], table_key(address), sizeof(uint64_t));
	}
	entry->activation_count = MAX_ACTIVATIONS;
	while (entry->activation_count && !entry->activations[entry->activation_count - 1])
		entry->activation_count--;
}

/* BPF cannot fault a page in, and the daemon may never touch its second mapping of a record. */
static void touch_records(const struct server *server, const struct table *records)
{
	int memory = openat(server->proc_fd, "mem", O_RDONLY | O_CLOEXEC);
	char byte;

	if (memory < 0)
		return;
	TABLE_EACH(uint64_t, address, records)
		if (*address && pread(memory, &byte, 1, (off_t)*address) != 1)
			*address = 0;
	close(memory);
}

/* A new node or link brings new shared memory. */
static bool list_records(struct pipewire *pipewire, const struct server *server)
{
	uint64_t signature = 1 + pipewire->distrusts_records;
	struct table records = { 0 };
	struct shared_files files;

	pipewire->has_remapped = false;
	pipewire->mapped_at = now_ns();
	files = shared_files_of(server->proc_fd, MEMFDS);
	VEC_EACH(file, &files)
		signature = signature * 31 + file->inode + file->start;
	if (signature == pipewire->signature) {
		VEC_FREE(&files);
		return true;
	}
	pipewire->signature = signature;
	pipewire->wants_names = true;
	/* Until it has been asked again, any node may have been linked to an output. */
	TABLE_EACH(struct node_name, name, &pipewire->nodes.names)
		name->is_heard = true;
	if (!pipewire->distrusts_records)
		find_descriptor(server->proc_fd, note_record, &records);
	VEC_EACH(file, &files) {
		uint64_t *address = table_find(&records, &file->inode, sizeof(file->inode));

		if (address && !file->offset && file->size >= ACTIVATION_BYTES)
			*address = file->start;
	}
	touch_records(server, &records);
	assign_slots(pipewire, &records);
	table_free(&records);
	VEC_FREE(&files);
	return kernel_set_server(server->host->kernel, server->tgid, &pipewire->entry);
}

static void take_names(struct pipewire *pipewire, const struct server *server, bool waits)
{
	struct table names = { 0 };
	enum request_state state =
		user_command_poll(&pipewire->request, waits, pipewire_read_names, &names);
	uint64_t now = now_ns();

	if (state == REQUEST_PENDING)
		return;
	pipewire->named_at = now;
	pipewire->may_ask_at = waits ? now : now + pipewire->request.cpu_ns * NAMING_SHARE;
	if (state == REQUEST_ANSWERED) {
		TABLE_EACH(struct node_name, name, &names)
			name->is_heard |= pipewire->wants_names;
		table_free(&pipewire->nodes.names);
		pipewire->nodes.names = names;
		pipewire->nodes.asked_at = pipewire->request.began_at;
		pipewire_nodes_rename(&pipewire->nodes);
		return;
	}
	table_free(&names);
	pipewire->wants_names = true;
	pipewire->may_ask_at = MAX(pipewire->may_ask_at, now + LINKS_FRESH_NS);
	if (!pipewire->has_warned)
		server_notify(
			server, CBT_NOTICE_WARNING,
			"pw-dump is missing or gave no answer, so nodes of PipeWire (pid %d) may "
			"have numbers for names, and each xrun counts as heard",
			server->pid);
	pipewire->has_warned = true;
}

static void ask_for_names(struct pipewire *pipewire, const struct server *server, bool waits)
{
	if (!pipewire->request.child && pipewire->wants_names &&
	    (now_ns() >= pipewire->may_ask_at || (waits && !pipewire->has_warned)) &&
	    pipewire_ask_for_names(&pipewire->request, server, pipewire->socket))
		pipewire->wants_names = pipewire->nodes.wants_links = false;
	if (pipewire->request.child)
		take_names(pipewire, server, waits);
}

static void close_pipewire(struct server *server)
{
	struct pipewire *pipewire = server->state;

	user_command_cancel(&pipewire->request);
	pipewire_runs_flush(&pipewire->nodes);
	pipewire_nodes_close(&pipewire->nodes);
	thread_graph_close(&pipewire->threads);
	free(pipewire);
}

static bool open_pipewire(struct server *server)
{
	struct pipewire *pipewire = server->state = calloc(1, sizeof(*pipewire));
	char socket[PATH_MAX] = "";

	if (!pipewire)
		return false;
	pipewire->threads.server = pipewire->nodes.server = server;
	pipewire->threads.has_event_loop = true;
	pipewire->threads.name = "pipewire";
	pipewire->nodes.turns = &pipewire->threads.turns;
	pipewire->nodes.shares_our_pids = server_shares_namespace(server, "ns/pid");
	pipewire->entry.pid = server->pid;
	pipewire->entry.home = HOME_EPOLL;
	if (!find_descriptor(server->proc_fd, is_socket_lock, socket) ||
	    !list_records(pipewire, server)) {
		close_pipewire(server);
		return false;
	}
	pipewire->has_remapped = true; /* BPF did not know the daemon while they were listed */
	server_path(server, socket, pipewire->socket);
	ask_for_names(pipewire, server, server->host->is_starting);
	return true;
}

static void tick(struct server *server, uint64_t now)
{
	struct pipewire *pipewire = server->state;
	bool begins_to_doubt = !pipewire->distrusts_records && !pipewire->nodes.made_sense &&
			       pipewire->threads.turns.count > TURNS_TO_DOUBT;

	pipewire->distrusts_records |= begins_to_doubt;
	if (begins_to_doubt || pipewire->has_remapped ||
	    now > pipewire->mapped_at + MAPPINGS_FRESH_NS)
		list_records(pipewire, server);
	pipewire->wants_names |=
		pipewire->nodes.wants_links && now > pipewire->named_at + LINKS_FRESH_NS;
	ask_for_names(pipewire, server, false);
	pipewire_runs_tick(&pipewire->nodes, now);
	pipewire_nodes_forget_departed(&pipewire->nodes);
	thread_graph_tick(&pipewire->threads, now);
}

static void flush(struct server *server, uint64_t now)
{
	struct pipewire *pipewire = server->state;

	ask_for_names(pipewire, server, true);
	pipewire_runs_flush(&pipewire->nodes);
	thread_graph_flush(&pipewire->threads, now);
}

static void on_run(struct server *server, const struct graph_run_record *record)
{
	struct pipewire *pipewire = server->state;

	if (record->event == RUN_READ_ACTIVATIONS)
		pipewire_runs_end_reading(&pipewire->nodes, record);
	else if (!pipewire->entry.activation_count)
		thread_graph_add(&pipewire->threads, record);
	else if (record->event != RUN_SIGNALLED)
		turns_add(&pipewire->threads.turns, record);
}

static void on_activation(struct server *server, const struct activation_record *record)
{
	struct pipewire *pipewire = server->state;

	if (pipewire->entry.activations[record->index % MAX_ACTIVATIONS])
		pipewire_nodes_add(&pipewire->nodes, record);
}

/* What is read at such an address is another's from now on. The next listing tells whose. */
static void on_remap(struct server *server, const struct remap_record *record)
{
	struct pipewire *pipewire = server->state;
	__u64 *addresses = pipewire->entry.activations;

	pipewire->has_remapped = true;
	if (record->header.at < pipewire->mapped_at)
		return;
	for (size_t i = 0; i < pipewire->entry.activation_count; i++)
		if (addresses[i] - record->start < record->size) {
			addresses[i] = pipewire->signature = 0;
			pipewire_runs_cut_off(pipewire->nodes.slots[i], record->header.at);
		}
}

const struct source source_of_pipewire = {
	.kind = SERVER_PIPEWIRE,
	.recognises = recognises,
	.shared_with_clients = MEMFDS,
	.open = open_pipewire,
	.tick = tick,
	.close = close_pipewire,
	.flush = flush,
	.on_run = on_run,
	.on_activation = on_activation,
	.on_remap = on_remap,
};
