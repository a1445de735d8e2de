/* JACK2. Each client waits on a futex in a file that bears its name. */
#include "base/clock.h"
#include "clocks/readers.h"
#include "kernel/servers.h"
#include "process/cores.h"
#include "process/procfs.h"
#include "servers/jack_ports.h"
#include "servers/thread_graph.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SEMAPHORES "/dev/shm/jack_sem."
#define SEGMENTS "/dev/shm/jack-"
#define FREEWHEEL "_freewheel" /* every server has this client */
#define LARGEST_ENGINE (1 << 20)

struct jack {
	struct thread_graph graph;
	struct jack_ports ports;
	char prefix[256]; /* of its clients' files */
	char name[MEMBER_NAME_SIZE];
	int memory_fd;
	uint64_t engine; /* the address of its settings, or 0 */
	uint64_t clock_read_at;
	bool is_freewheeling;
};

static bool recognises(int proc_fd, const char *comm)
{
	(void)proc_fd;
	return !strcmp(comm, "jackd") || !strcmp(comm, "jackdbus") || !strcmp(comm, "jackdmp");
}

static bool read_clock(struct jack *jack, uint64_t address)
{
	struct object object = { .address = address };
	ssize_t size = pread(jack->memory_fd, object.bytes, sizeof(object.bytes), (off_t)address);
	struct clock clock = { 0 };

	object.size = size < 0 ? 0 : size;
	if (!clock_of_jack.read(&object, &clock))
		return false;
	jack->is_freewheeling = jack_is_freewheeling(&object, &clock);
	jack->graph.quantum = clock.size;
	jack->graph.rate = (clock.size * SECOND + clock.period / 2) / clock.period;
	return true;
}

static bool name_member(const struct server *server, pid_t pid, uint64_t home,
			char name[MEMBER_NAME_SIZE])
{
	const struct jack *jack = server->state;
	int folder = open_proc_folder(pid);
	struct shared_files files = shared_files_of(folder, jack->prefix);
	/* A client that has closed already was one, for all that we know. */
	bool is_client = !files.count;

	if (folder >= 0)
		close(folder);
	VEC_EACH(file, &files) {
		if (file->start != home)
			continue;
		is_client = true; /* though its name may be empty */
		snprintf(name, MEMBER_NAME_SIZE, "%s", file->path + strlen(jack->prefix));
	}
	VEC_FREE(&files);
	return is_client;
}

/* "jack_sem.UID_SERVER_freewheel", without the UID if every user may connect. */
static bool find_name(struct jack *jack, const struct server *server)
{
	struct shared_files files = shared_files_of(server->proc_fd, SEMAPHORES);
	const char *name;
	size_t digits;

	VEC_EACH(file, &files) {
		size_t length = strlen(file->path) - strlen(FREEWHEEL);

		if (!strcmp(file->path + length, FREEWHEEL) && length >= strlen(SEMAPHORES) &&
		    (!*jack->prefix || length < strlen(jack->prefix)))
			snprintf(jack->prefix, sizeof(jack->prefix), "%.*s", (int)length + 1,
				 file->path);
	}
	VEC_FREE(&files);
	if (!*jack->prefix)
		return false;
	name = jack->prefix + strlen(SEMAPHORES);
	digits = strspn(name, "0123456789");
	if (digits && name[digits] == '_' && name[digits + 1])
		name += digits + 1;
	snprintf(jack->name, sizeof(jack->name), "%.*s", (int)strlen(name) - 1, name);
	return true;
}

static void find_segments(struct jack *jack, const struct server *server)
{
	struct shared_files files = shared_files_of(server->proc_fd, SEGMENTS);

	VEC_EACH(file, &files) {
		if (file->size > LARGEST_ENGINE)
			jack_ports_open(&jack->ports, jack->memory_fd, file);
		else if (!jack->engine && read_clock(jack, file->start))
			jack->engine = file->start;
	}
	VEC_FREE(&files);
}

/* Only a late member's connections matter, and so only then are they read. */
static bool reaches_no_output(void *context, const struct live_member *member)
{
	struct jack *jack = context;

	/* In synchronous mode the driver waits for every client. One that left has lost its links.
	 */
	return !jack->graph.driver_woken_at && thread_graph_has_client(&jack->graph, member) &&
	       jack_ports_lead_nowhere(&jack->ports, member->name, now_ns());
}

static void close_jack(struct server *server)
{
	struct jack *jack = server->state;

	thread_graph_close(&jack->graph);
	jack_ports_close(&jack->ports);
	if (jack->memory_fd >= 0)
		close(jack->memory_fd);
	free(jack);
}

static void warn_if_client(const struct jack *jack, const struct server *server, pid_t pid)
{
	int folder = open_proc_folder(pid);
	struct shared_files files;
	struct task_stat task;

	if (folder < 0)
		return;
	files = shared_files_of(folder, jack->prefix);
	if (files.count && procfs_read_stat(folder, "stat", &task)) {
		server->host->books->refused++;
		server_notify(server, CBT_NOTICE_WARNING,
			      "%s (pid %d), a client of JACK, never sleeps, so its xruns cannot be "
			      "counted. It probably needs more than a period; "
			      "`cbtrace -p %d` tells",
			      task.comm, pid, pid);
	}
	VEC_FREE(&files);
	close(folder);
}

/* A client is found when it is woken, and one that is behind already never sleeps. */
static void warn_of_restless_clients(const struct jack *jack, const struct server *server)
{
	real_time_threads threads = list_real_time_threads();

	VEC_EACH(thread, &threads)
		if (thread->is_restless)
			warn_if_client(jack, server, thread->pid);
	VEC_FREE(&threads);
}

static bool open_jack(struct server *server)
{
	struct server_entry entry = { .pid = server->pid, .home = HOME_FUTEX };
	struct jack *jack = server->state = calloc(1, sizeof(*jack));

	if (!jack)
		return false;
	jack->graph.server = server;
	jack->graph.name_member = name_member;
	jack->graph.name = jack->name;
	jack->graph.cycles.reaches_no_output = reaches_no_output;
	jack->graph.cycles.context = jack;
	jack->memory_fd = openat(server->proc_fd, "mem", O_RDONLY | O_CLOEXEC);
	if (find_name(jack, server) &&
	    kernel_set_server(server->host->kernel, server->tgid, &entry)) {
		find_segments(jack, server);
		if (server->host->is_starting && !server->client)
			warn_of_restless_clients(jack, server);
		return true;
	}
	close_jack(server);
	return false;
}

static void refresh_clock(struct jack *jack, const struct server *server, uint64_t now)
{
	jack->clock_read_at = now;
	if (jack->engine)
		read_clock(jack, jack->engine);
	else
		find_segments(jack, server);
}

static void tick(struct server *server, uint64_t now)
{
	struct jack *jack = server->state;

	if (now > jack->clock_read_at + SECOND)
		refresh_clock(jack, server, now);
	thread_graph_tick(&jack->graph, now);
}

/* Its driver never idles, and has a new thread after each change that interrupts it. */
static bool hangs(const struct server *server, uint64_t now)
{
	const struct jack *jack = server->state;

	return jack->graph.driver_tid && jack->graph.last_start && !jack->is_freewheeling &&
	       now > jack->graph.last_start + SECOND;
}

static void flush(struct server *server, uint64_t now)
{
	thread_graph_flush(&((struct jack *)server->state)->graph, now);
}

static void on_run(struct server *server, const struct graph_run_record *record)
{
	struct jack *jack = server->state;

	if (thread_graph_changes_driver(&jack->graph, record)) {
		refresh_clock(jack, server, record->header.at);
		/* Freewheeling has a driver thread of its own, and lasts as long as that. */
		jack->graph.cycles.is_freewheeling = jack->is_freewheeling;
	}
	thread_graph_add(&jack->graph, record);
}

const struct source source_of_jack = {
	.kind = SERVER_JACK,
	.recognises = recognises,
	.shared_with_clients = SEMAPHORES,
	.open = open_jack,
	.tick = tick,
	.close = close_jack,
	.hangs = hangs,
	.flush = flush,
	.on_run = on_run,
};
