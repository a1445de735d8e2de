#include "servers/servers.h"

#include "base/clock.h"
#include "binary/module.h"
#include "kernel/processes.h"
#include "kernel/servers.h"
#include "kernel/streams.h"
#include "process/procfs.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define TICKS_PER_LOOK 3
/* A new process is looked at until it has had time to start, and from then on seldom. */
#define EARLY_LOOKS 10
#define LOOKS_APART 30
#define SILENCE_NS (50 * MILLISECOND) /* a server that ran since then needs no look for a stop */

static const struct source *const sources[] = { &source_of_jack, &source_of_pipewire,
						&source_of_pulse };

struct acquaintance {
	pid_t pid;
	uint64_t first_look, last_listed;
};

bool servers_may_concern(const struct process *process)
{
	VEC_EACH(mapping, &process->mappings) {
		const char *name = mapping->module ? module_name(mapping->module) : "";

		if (!fnmatch("lib@(jack|pipewire|pulse|asound)*", name, FNM_EXTMATCH))
			return true;
	}
	return false;
}

static struct server *find_server(const struct servers *servers, uint32_t pid)
{
	VEC_EACH(server, &servers->open)
		if ((*server)->pid == (pid_t)pid)
			return *server;
	return NULL;
}

static bool serves(const struct server *server, pid_t client)
{
	const char *prefix = server->source->shared_with_clients;
	int folder = client != server->pid && prefix ? open_proc_folder(client) : -1;
	struct shared_files ours = { 0 }, theirs;
	bool shares;

	if (folder < 0)
		return client == server->pid ||
		       (server->source->serves && server->source->serves(server, client));
	theirs = shared_files_of(folder, prefix);
	close(folder);
	if (theirs.count)
		ours = shared_files_of(server->proc_fd, prefix);
	shares = shared_files_overlap(&ours, &theirs);
	VEC_FREE(&ours);
	VEC_FREE(&theirs);
	return shares;
}

/* The real ones: the folder's owner is root for a process that cannot be dumped. */
static bool read_owner(struct server *server)
{
	char uid[64], gid[64];

	if (!procfs_read_status(server->proc_fd, "Uid:", uid, sizeof(uid)) ||
	    !procfs_read_status(server->proc_fd, "Gid:", gid, sizeof(gid)))
		return false;
	server->uid = strtoul(uid, NULL, 10);
	server->gid = strtoul(gid, NULL, 10);
	return true;
}

/* A halt that ends is counted as a late cycle, so this is for one whose end will not be seen. */
static void count_halt(struct server *server)
{
	if (interval_ns(server->halt))
		books_count_halt(server->host->books, server->pid, server->halt);
	server->halt = (struct interval){ 0 };
}

static void close_server(struct server *server)
{
	server->source->close(server);
	count_halt(server);
	kernel_remove_server(server->host->kernel, server->tgid);
	close(server->proc_fd);
	free(server);
}

/* Takes the descriptor if it returns true. */
static bool open_server(struct servers *servers, const struct server *found)
{
	struct server *server = servers->open.count < MAX_SERVERS ? malloc(sizeof(*server)) : NULL;

	servers->host.books->refused += !server;
	if (!server)
		return false;
	*server = *found;
	server->tgid = kernel_global_id(servers->host.kernel, server->pid);
	if (!server->tgid || !read_owner(server) || !server->source->open(server)) {
		free(server);
		return false;
	}
	if (!VEC_APPEND(&servers->open, &server, 1))
		close_server(server);
	else if (!servers->host.is_starting)
		server_notify(server, CBT_NOTICE_INFO, "watching %s (pid %d)",
			      server_titles[server->source->kind], server->pid);
	return true;
}

static void examine(struct servers *servers, struct acquaintance *known)
{
	struct server found = { .host = &servers->host,
				.pid = known->pid,
				.client = servers->client,
				.proc_fd = open_proc_folder(known->pid) };
	struct task_stat task;

	if (found.proc_fd < 0)
		return;
	if (procfs_read_stat(found.proc_fd, "stat", &task) && !task.kernel_thread)
		for (size_t i = 0; i < ARRAY_LENGTH(sources) && !found.source; i++)
			if (sources[i]->recognises(found.proc_fd, task.comm))
				found.source = sources[i];
	if (!found.source || (servers->client && !serves(&found, servers->client))) {
		close(found.proc_fd);
	} else if (!open_server(servers, &found)) {
		close(found.proc_fd);
		/* It may get ready at any time: jackdbus waits to be told. */
		if (servers->open.count < MAX_SERVERS)
			known->first_look = servers->looks;
	}
}

static void forget_the_dead(struct servers *servers)
{
	struct acquaintance *next;

	for (struct acquaintance *known = table_next(&servers->processes, NULL); known;
	     known = next) {
		next = table_next(&servers->processes, known);
		if (known->last_listed != servers->looks)
			table_remove(&servers->processes, known);
	}
}

static void list_processes(struct servers *servers)
{
	DIR *list = procfs_open_list(AT_FDCWD, "/proc");

	for (pid_t pid; list && (pid = procfs_next_id(list));) {
		struct acquaintance *known =
			table_get(&servers->processes, &pid, sizeof(pid), sizeof(*known));

		if (!known)
			break;
		*known = (struct acquaintance){ pid, known->first_look ?: servers->looks,
						servers->looks };
	}
	if (list)
		closedir(list);
	forget_the_dead(servers);
}

static void look(struct servers *servers)
{
	uint32_t new_processes = kernel_new_processes(servers->host.kernel);

	servers->looks++;
	if (new_processes != servers->new_processes || !servers->processes.count)
		list_processes(servers);
	servers->new_processes = new_processes;
	TABLE_EACH(struct acquaintance, known, &servers->processes)
		if ((servers->looks - known->first_look < EARLY_LOOKS ||
		     (servers->looks + known->pid) % LOOKS_APART == 0) &&
		    !find_server(servers, known->pid))
			examine(servers, known);
}

/* ALSA lists its devices there, in any mount namespace. */
static bool machine_has_cards(void)
{
	int list = open("/proc/asound/pcm", O_RDONLY | O_CLOEXEC);
	char first;
	bool has_any = list >= 0 && read(list, &first, 1) > 0;

	if (list >= 0)
		close(list);
	return has_any;
}

static void look_for_cards(struct servers *servers)
{
	bool had_cards = servers->has_cards;

	servers->has_cards = machine_has_cards();
	if (servers->has_cards == had_cards)
		return;
	if (!servers->has_cards)
		kernel_forget_cards(servers->host.kernel);
	else if (!kernel_watch_cards(servers->host.kernel))
		servers->blind_cards++;
	else if (servers->ticks)
		servers->host.notice(servers->host.context, CBT_NOTICE_INFO,
				     "watching the sound cards");
}

void servers_begin(struct servers *servers)
{
	servers->cards.books = servers->host.books;
	look_for_cards(servers);
	servers->host.is_starting = true;
	look(servers);
	servers->host.is_starting = false;
}

static void follow_halt(struct server *server, uint64_t now)
{
	const struct source *source = server->source;
	bool was_told = interval_ns(server->halt) >= SECOND;
	bool is_stopped =
		now > server->last_run_at + SILENCE_NS &&
		kernel_read_stop(server->host->kernel, server->pid, server->pid) != INCIDENT_TYPES;

	if (is_stopped || (source->hangs && source->hangs(server, now)))
		server->halt = (struct interval){ server->halt.from ?: now, now };
	else
		server->halt = (struct interval){ 0 };
	if (!was_told && interval_ns(server->halt) >= SECOND)
		server_notify(server, CBT_NOTICE_INFO, "%s (pid %d) %s",
			      server_titles[source->kind], server->pid,
			      is_stopped ? "is stopped" : "hangs");
}

static bool tend(struct server *server, uint64_t now)
{
	struct task_stat task;

	if (procfs_read_stat(server->proc_fd, "stat", &task) && !task_is_dead(&task)) {
		server->source->tick(server, now);
		follow_halt(server, now);
		return true;
	}
	server_notify(server, CBT_NOTICE_INFO, "%s (pid %d) has exited",
		      server_titles[server->source->kind], server->pid);
	close_server(server);
	return false;
}

void servers_tick(struct servers *servers, uint64_t now)
{
	VEC_KEEP(server, &servers->open, tend(*server, now));
	card_streams_tick(&servers->cards, now);
	if (++servers->ticks % TICKS_PER_LOOK)
		return;
	look_for_cards(servers);
	if (!(servers->client && servers->open.count))
		look(servers);
}

void servers_flush(struct servers *servers, uint64_t now)
{
	VEC_EACH(server, &servers->open) {
		if ((*server)->source->flush)
			(*server)->source->flush(*server, now);
		count_halt(*server);
	}
	card_streams_flush(&servers->cards);
}

void servers_close(struct servers *servers)
{
	VEC_EACH(server, &servers->open)
		close_server(*server);
	VEC_FREE(&servers->open);
	table_free(&servers->processes);
	card_streams_close(&servers->cards);
}

void servers_on_run(struct servers *servers, const struct graph_run_record *record)
{
	struct server *server = find_server(servers, record->server);

	if (!server || !server->source->on_run)
		return;
	if (record->is_server)
		server->last_run_at = record->header.at;
	server->source->on_run(server, record);
}

void servers_on_activation(struct servers *servers, const struct activation_record *record)
{
	struct server *server = find_server(servers, record->header.pid);

	if (server && server->source->on_activation)
		server->source->on_activation(server, record);
}

void servers_on_remap(struct servers *servers, const struct remap_record *record)
{
	struct server *server = find_server(servers, record->header.pid);

	if (server && server->source->on_remap)
		server->source->on_remap(server, record);
}

void servers_on_exec(struct servers *servers, pid_t pid)
{
	struct acquaintance *known = table_find(&servers->processes, &pid, sizeof(pid));

	if (known)
		known->first_look = servers->looks;
}

void servers_on_pulse_message(struct servers *servers, const struct pulse_message_record *record)
{
	struct server *server = find_server(servers, record->header.pid);

	if (!server || !server->source->on_pulse_message)
		return;
	server->last_run_at = record->header.at;
	server->source->on_pulse_message(server, record);
}

void servers_on_pcm(struct servers *servers, const struct pcm_record *record)
{
	const struct server kernel = { .host = &servers->host };
	pid_t pid = (pid_t)record->header.pid;
	bool is_servers = find_server(servers, pid);
	struct card_stream *joined;

	if (!pid || !servers->cards.books ||
	    (servers->client && pid != servers->client && !is_servers))
		return;
	joined = card_streams_add(&servers->cards, record, is_servers);
	if (!joined)
		return;
	/* The name of its thread stays, if its process has gone already. */
	memcpy(joined->owner->comm, joined->owner->name, sizeof(joined->owner->comm) - 1);
	server_name_member(&kernel, joined->graph, joined->owner, NULL, pid);
}

void servers_describe(const struct servers *servers, char *text, size_t size)
{
	size_t used = 0;

	snprintf(text, size, "%s",
		 servers->has_cards ? "the sound cards; no audio server is running"
				    : "no audio server is running; waiting for one");
	for (size_t i = 0; i < servers->open.count && used < size; i++)
		used += snprintf(text + used, size - used, "%s%s (pid %d)", i ? ", " : "",
				 server_titles[servers->open.items[i]->source->kind],
				 servers->open.items[i]->pid);
}
