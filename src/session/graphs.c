#include "session/graphs.h"

bool options_trace_members(const struct cbt_options *options)
{
	return !options_are_automatic(options) || options->marks.count || options->sample_hz ||
	       options->audit_syscalls || options->audit_faults || options->audit_alloc ||
	       options->audit_locks;
}

static void pass_notice(void *context, enum cbt_notice_kind kind, const char *text)
{
	const struct graph_watch *watch = context;

	notify(watch->follower->services->notices, kind, "%s", text);
}

static void on_member(void *context, pid_t pid)
{
	const struct graph_watch *watch = context;

	if (!watch->servers.client && options_trace_members(watch->follower->services->options))
		follow_process(watch->follower, pid);
}

void graph_watch_begin(struct graph_watch *watch, struct follower *follower, pid_t client)
{
	const struct services *services = follower->services;

	if (watch->follower || !kernel_options(services->kernel)->settings.graphs)
		return;
	watch->follower = follower;
	watch->servers.client = client;
	watch->servers.host = (struct server_host){ collector_books(services->collector),
						    services->kernel, .notice = pass_notice,
						    .on_member = on_member, .context = watch };
	servers_begin(&watch->servers);
}

bool graph_watch_has_pulse_server(const struct graph_watch *watch)
{
	VEC_EACH(server, &watch->servers.open)
		if ((*server)->source == &source_of_pulse)
			return true;
	return false;
}

void graph_watch_tick(struct graph_watch *watch, uint64_t now)
{
	struct books *books = watch->servers.host.books;

	if (!watch->follower)
		return;
	servers_tick(&watch->servers, now);
	collector_add_loss(watch->follower->services->collector, LOST_GRAPH_MEMBERS,
			   books->refused);
	books->refused = 0;
	collector_add_loss(watch->follower->services->collector, LOST_SOUND_CARDS,
			   watch->servers.blind_cards);
	watch->servers.blind_cards = 0;
}
