/* PulseAudio and pipewire-pulse, which speak one protocol to their clients. */
#include "base/clock.h"
#include "kernel/streams.h"
#include "process/procfs.h"
#include "servers/pulse_names.h"
#include "servers/pulse_rings.h"
#include "servers/pulse_streams.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* However fast clients come and go, pactl gets one part in so many of a core. */
#define NAMING_SHARE 100
#define RETRY_NS (5 * SECOND)
/* A ring is in use only once its client has agreed, which a stopped one does not. */
#define RING_PATIENCE_NS (2 * SECOND)

struct pulse {
	struct pulse_streams streams;
	struct pulse_server entry;
	uint64_t ring_sockets[MAX_PULSE_RINGS]; /* by slot; 0 for none */

	struct user_command request;
	uint64_t may_ask_at;
	bool has_warned;
};

static bool has_pulse_module(int proc_fd)
{
	int fd = openat(proc_fd, "maps", O_RDONLY | O_CLOEXEC);
	FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	char line[PATH_MAX];
	bool found = false;

	while (maps && !found && fgets(line, sizeof(line), maps))
		found = strstr(line, "/libpipewire-module-protocol-pulse.so");
	if (maps)
		fclose(maps);
	else if (fd >= 0)
		close(fd);
	return found;
}

static bool recognises(int proc_fd, const char *comm)
{
	return !strcmp(comm, "pulseaudio") || !strcmp(comm, "pipewire-pulse") ||
	       (!strcmp(comm, "pipewire") && has_pulse_module(proc_fd));
}

/* A copy of one of the server's sockets, to ask the kernel about it; or -1. */
static int borrow_socket(const struct server *server, uint32_t descriptor)
{
	int process = socket_inode(server->proc_fd, descriptor)
			      ? (int)syscall(SYS_pidfd_open, server->pid, 0)
			      : -1;
	int copy = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, descriptor, 0);

	if (process >= 0)
		close(process);
	return copy;
}

/* The client's end would name systemd, if that made the server's socket. */
static bool serves(const struct server *server, pid_t client)
{
	DIR *list = procfs_open_list(server->proc_fd, "fd");
	struct ucred peer = { 0 };

	for (int descriptor; list && peer.pid != client && (descriptor = procfs_next_id(list));) {
		int socket = borrow_socket(server, descriptor);

		if (socket < 0)
			continue;
		getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
		close(socket);
	}
	if (list)
		closedir(list);
	return peer.pid == client;
}

static bool find_address(const struct server *server, uint32_t descriptor, char path[PATH_MAX])
{
	struct sockaddr_un address = { 0 };
	int socket = borrow_socket(server, descriptor);

	if (socket < 0)
		return false;
	getsockname(socket, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) - 1 });
	close(socket);
	server_path(server, address.sun_path, path);
	return address.sun_family == AF_UNIX && *address.sun_path == '/';
}

static bool is_unnamed(const struct pulse_connection *connection)
{
	return connection->member && connection->pid && connection->naming != NAME_SETTLED;
}

static void ask_for_names(struct pulse *pulse, const struct server *server)
{
	char path[PATH_MAX];

	TABLE_EACH(struct pulse_connection, connection, &pulse->streams.connections) {
		if (!is_unnamed(connection))
			continue;
		if (!pulse->request.child && find_address(server, connection->descriptor, path))
			pulse_ask_for_names(&pulse->request, server, path);
		connection->naming = pulse->request.child ? NAME_ASKED : NAME_SETTLED;
	}
}

static void take_names(struct pulse *pulse, const struct server *server, bool waits)
{
	struct table names = { 0 };
	enum request_state state =
		user_command_poll(&pulse->request, waits, pulse_read_names, &names);

	if (state == REQUEST_PENDING)
		return;
	pulse->may_ask_at =
		now_ns() +
		(state == REQUEST_FAILED ? RETRY_NS : pulse->request.cpu_ns * NAMING_SHARE);
	TABLE_EACH(struct pulse_connection, connection, &pulse->streams.connections) {
		const char *name = connection->naming == NAME_ASKED
					   ? pulse_name_of(&names, connection->pid)
					   : NULL;

		if (name)
			books_name_member(pulse->streams.graph, connection->member, name,
					  connection->pid);
		if (connection->naming == NAME_ASKED)
			connection->naming = NAME_SETTLED;
	}
	table_free(&names);
	if (state == REQUEST_FAILED && !pulse->has_warned)
		server_notify(
			server, CBT_NOTICE_WARNING,
			"pactl is missing or gave no answer, so clients of %s (pid %d) may have "
			"the names of their processes",
			pulse->streams.name, server->pid);
	pulse->has_warned |= state == REQUEST_FAILED;
}

static size_t slot_of(const struct pulse *pulse, uint64_t socket)
{
	size_t slot = 0;

	while (slot < MAX_PULSE_RINGS && pulse->ring_sockets[slot] != socket)
		slot++;
	return slot;
}

/* A ring that we saw being offered is read from its start, and so misses nothing. */
static void follow_ring(struct pulse *pulse, const struct server *server, struct pulse_ring ring)
{
	struct pulse_connection *connection =
		table_find(&pulse->streams.connections, &ring.socket, sizeof(ring.socket));
	size_t slot = slot_of(pulse, 0);

	if (slot_of(pulse, ring.socket) < MAX_PULSE_RINGS || slot == MAX_PULSE_RINGS)
		return;
	if (connection && connection->ring_offered_at)
		ring.in = ring.out = (struct ring_cursor){ 0 };
	if (!kernel_set_pulse_ring(server->host->kernel, server->tgid, slot, &ring))
		return;
	if (connection)
		connection->ring_offered_at = 0;
	pulse->ring_sockets[slot] = ring.socket;
	if (slot >= pulse->entry.ring_count)
		pulse->entry.ring_count = slot + 1;
}

static bool follow_rings(struct pulse *pulse, const struct server *server)
{
	struct pulse_rings rings = pulse_rings_of(server->pid, server->proc_fd);

	for (size_t slot = 0; slot < pulse->entry.ring_count; slot++) {
		bool lives = false;

		VEC_EACH(ring, &rings)
			lives |= ring->socket == pulse->ring_sockets[slot];
		if (lives)
			continue;
		kernel_remove_pulse_ring(server->host->kernel, server->tgid, slot);
		pulse->ring_sockets[slot] = 0;
	}
	VEC_EACH(ring, &rings)
		follow_ring(pulse, server, *ring);
	VEC_FREE(&rings);
	return kernel_set_pulse_server(server->host->kernel, server->tgid, &pulse->entry);
}

static void close_pulse(struct server *server)
{
	struct pulse *pulse = server->state;

	kernel_remove_pulse_server(server->host->kernel, server->tgid);
	for (size_t slot = 0; slot < pulse->entry.ring_count; slot++)
		kernel_remove_pulse_ring(server->host->kernel, server->tgid, slot);
	user_command_cancel(&pulse->request);
	pulse_streams_close(&pulse->streams);
	free(pulse);
}

static bool open_pulse(struct server *server)
{
	struct pulse *pulse = server->state = calloc(1, sizeof(*pulse));
	struct task_stat task = { 0 };

	if (!pulse)
		return false;
	procfs_read_stat(server->proc_fd, "stat", &task);
	pulse->streams = (struct pulse_streams){ server->host->books,
						 strcmp(task.comm, "pulseaudio") ? "pipewire-pulse"
										 : "pulseaudio",
						 .pid = server->pid };
	pulse->entry.client = server->client == server->pid ? 0 : server->client;
	/* In this order no ring is missed: a later one's offer is heard. */
	if (kernel_set_pulse_server(server->host->kernel, server->tgid, &pulse->entry) &&
	    follow_rings(pulse, server))
		return true;
	close_pulse(server);
	return false;
}

/* Returns whether a ring is still to be found. */
static bool tend_connection(struct pulse *pulse, const struct server *server,
			    struct pulse_connection *connection, uint64_t now)
{
	/* Its last messages may not have been read until the next tick. */
	if (connection->has_closed) {
		pulse_streams_disconnect(&pulse->streams, connection);
		return false;
	}
	connection->has_closed =
		socket_inode(server->proc_fd, connection->descriptor) != connection->socket;
	if (connection->has_closed || !connection->ring_offered_at)
		return false;
	if (now < connection->ring_offered_at + RING_PATIENCE_NS)
		return true;
	/* A client that plays over its socket has declined. Any other is out of our sight. */
	server->host->books->refused += !connection->member;
	connection->ring_offered_at = 0;
	return false;
}

static void tick(struct server *server, uint64_t now)
{
	struct pulse *pulse = server->state;
	struct table *connections = &pulse->streams.connections;
	bool lacks_ring = false;

	for (struct pulse_connection *next, *each = table_next(connections, NULL); each;
	     each = next) {
		next = table_next(connections, each);
		lacks_ring |= tend_connection(pulse, server, each, now);
	}
	if (lacks_ring)
		follow_rings(pulse, server);
	if (pulse->request.child)
		take_names(pulse, server, false);
	else if (now >= pulse->may_ask_at)
		ask_for_names(pulse, server);
}

static void flush(struct server *server, uint64_t now)
{
	struct pulse *pulse = server->state;

	(void)now;
	pulse_streams_forget(&pulse->streams);
	if (pulse->request.child)
		take_names(pulse, server, true);
	if (!pulse->has_warned)
		ask_for_names(pulse, server);
	if (pulse->request.child)
		take_names(pulse, server, true);
}

static void on_pulse_message(struct server *server, const struct pulse_message_record *message)
{
	struct pulse *pulse = server->state;
	struct pulse_connection *connection = pulse_streams_add(&pulse->streams, message);

	if (!connection)
		return;
	if (message->command == PULSE_ENABLE_RING &&
	    slot_of(pulse, message->socket) == MAX_PULSE_RINGS)
		connection->ring_offered_at = message->header.at;
	if (connection->member && !*connection->member->name)
		server_name_member(server, pulse->streams.graph, connection->member,
				   connection->pid ? NULL : "a remote client", connection->pid);
}

const struct source source_of_pulse = {
	.kind = SERVER_PULSEAUDIO,
	.recognises = recognises,
	.serves = serves,
	.open = open_pulse,
	.tick = tick,
	.close = close_pulse,
	.flush = flush,
	.on_pulse_message = on_pulse_message,
};
