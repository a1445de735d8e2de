#include "session/session.h"

#include "binary/module_set.h"
#include "discover/list.h"
#include "kernel/banks.h"
#include "kernel/control.h"
#include "kernel/cpu_events.h"
#include "kernel/holds.h"
#include "kernel/processes.h"
#include "kernel/ring.h"
#include "kernel/tracepoints.h"
#include "kernel/trap_cost.h"
#include "plan/check.h"
#include "process/cores.h"
#include "process/host.h"
#include "process/threads.h"
#include "session/apply.h"
#include "session/graphs.h"
#include "session/loading.h"
#include "session/passive.h"
#include "session/records.h"
#include "session/thread_names.h"
#include "session/withdrawal.h"

#include <malloc.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Enough to see where a late call spent its time. A prime, so that it follows no audio period. */
#define BACKGROUND_SAMPLE_HZ 199
#define LINKS_WORTH_A_NOTICE 30 /* about three seconds */
/* A flood of new stacks must not delay the next tick, or the kernel's tables overflow. */
#define BYTES_PER_ROUND (RING_BYTES / 16)
#define CALLER_WATCH_NS (100 * MILLISECOND)
#define LISTING_WATCH_NS SECOND

struct session {
	struct cbt_options *options;
	struct notices notices;
	struct meter *meter;
	struct services services;

	struct targets targets;
	struct uprobes uprobes;
	struct return_sites return_sites;
	struct fast_exits fast_exits;
	struct applier applier;
	struct watcher watcher;
	struct follower follower;
	struct unwinder unwinder;
	struct drain drain;
	struct holding holding;
	struct graph_watch graphs;
	struct recipients recipients;

	struct ring *ring;
	struct tracepoints *tracepoints;
	struct cpu_events *cpu_events;

	/* The process that the user named or launched: its end is the trace's. NULL with -a. */
	struct target *given;
	int exit_fd;
	char description[1024];
	bool started, stopped, gave_up;
	uint64_t ticks, next_tick;
};

static struct process *given_process(const struct session *session)
{
	return session->given ? session->given->process : NULL;
}

static pid_t given_pid(const struct session *session)
{
	return session->given ? session->given->process->pid : 0;
}

static void connect_parts(struct session *s)
{
	const struct services *services = &s->services;

	s->uprobes = (struct uprobes){ services, .targets = &s->targets };
	s->return_sites.uprobes = &s->uprobes;
	s->fast_exits =
		(struct fast_exits){ services, &s->uprobes, .return_sites = &s->return_sites };
	s->applier = (struct applier){ services, &s->uprobes, &s->return_sites,
				       .fast_exits = &s->fast_exits };
	s->watcher = (struct watcher){ services, .targets = &s->targets };
	s->follower = (struct follower){ services, &s->targets, &s->uprobes, &s->fast_exits,
					 .watcher = &s->watcher };
	unwinder_init(&s->unwinder, &s->follower);
	s->drain = (struct drain){ services, &s->targets, .fast_exits = &s->fast_exits };
	s->recipients = (struct recipients){
		services,  &s->follower,	   &s->unwinder,
		&s->drain, .holding = &s->holding, .servers = &s->graphs.servers
	};
}

/* With no options we can do without probes, and time cycles alone. */
static int check_uprobes(struct session *session, struct cbt_error *error)
{
	struct services *services = &session->services;
	struct cbt_error lack;

	if (!services->needs.roles || !host_check_uprobes(&lack))
		return 0;
	if (plan_needs(services->plan).roles || !options_are_automatic(services->options))
		return fail(error, "%s", lack.message);
	notify(services->notices, CBT_NOTICE_WARNING, "%s", lack.message);
	session->options->passive = true;
	services->needs.roles = 0;
	return 0;
}

static int prepare_for_machine(struct session *session, struct cbt_error *error)
{
	if (!options_trace_members(session->options)) {
		session->services.needs = (struct plan_needs){ 0 };
		session->options->passive = true;
	}
	session->exit_fd = eventfd(0, EFD_CLOEXEC); /* the machine never exits */
	return session->exit_fd < 0 ? fail(error, "cannot make an eventfd: %m")
				    : check_uprobes(session, error);
}

static int prepare(struct session *session, const struct cbt_options *options, pid_t pid,
		   struct cbt_error *error)
{
	struct services *services = &session->services;

	services->options = session->options = options_copy(options);
	services->modules = module_set_new((const char *const *)options->debug_dirs.items,
					   options->debug_dirs.count, options->debuginfod);
	if (!services->options || !services->modules)
		return fail_memory(error);
	session->options->is_gated = services->flags & CBT_START_STRICT;
	services->plan = plan_new(services->options, error);
	if (!services->plan || passive_check(options, error) || host_check(error))
		return -1;
	services->plan->meter = session->meter = meter_new(notify_lines, &session->notices);
	if (!session->meter)
		return fail(error, "cannot start a thread: %m");
	module_set_use_meter(services->modules, session->meter);
	services->plan->targets_wait = services->flags & CBT_START_LAUNCHED;
	services->needs = discovery_needs(services->plan);
	services->collector =
		collector_new(services->plan, &drain_callbacks, &session->drain, this_moment());
	if (!services->collector)
		return fail_memory(error);
	if (services->flags & CBT_START_WHOLE_MACHINE)
		return prepare_for_machine(session, error);
	if (pid == getpid())
		return fail(error, "a process cannot trace itself");
	session->follower.kept = session->given =
		targets_add(&session->targets, services->plan, services->modules, pid, error);
	if (!session->given || check_uprobes(session, error))
		return -1;
	session->exit_fd = (int)syscall(SYS_pidfd_open, session->given->process->pid, 0);
	return session->exit_fd < 0 ? fail(error, "cannot follow process %d: %m", pid) : 0;
}

static void rank_afresh(struct session *session)
{
	kernel_rank_late_calls(session->services.kernel, session->options->keep_late);
	kernel_rank_slow_calls(session->services.kernel, SLOWEST_CALLS);
}

static int load_and_attach(struct session *session, const struct retreat *retreat,
			   struct cbt_error *error)
{
	struct kernel *kernel =
		load_for(&session->services, given_process(session), retreat, error);

	session->services.kernel = kernel;
	session->ring =
		kernel ? ring_open(kernel, records_dispatch, &session->recipients, error) : NULL;
	if (!session->ring)
		return -1;
	rank_afresh(session);
	if (session->services.needs.roles)
		kernel_time_traps(kernel);
	session->tracepoints = tracepoints_attach(kernel, error);
	if (!session->tracepoints)
		return -1;
	session->cpu_events = cpu_events_attach(
		kernel, session->options->sample_hz ?: BACKGROUND_SAMPLE_HZ, error);
	if (!session->cpu_events)
		return -1;
	return session->given ? follow_start(&session->follower, session->given, error) : 0;
}

static int load_unfelt(struct session *session, struct cbt_error *error)
{
	struct retreat retreat = cores_retreat(given_pid(session));
	int result = load_and_attach(session, &retreat, error);

	cores_return(&retreat);
	return result;
}

struct session *session_open(const struct cbt_options *options, pid_t pid, unsigned flags,
			     struct cbt_error *error)
{
	struct session *session = calloc(1, sizeof(*session));

	if (!session) {
		fail_memory(error);
		return NULL;
	}
	session->exit_fd = -1;
	notices_init(&session->notices, options->notice, options->notice_context);
	session->services = (struct services){ .flags = flags, .notices = &session->notices };
	connect_parts(session);
	if (!prepare(session, options, pid, error) && !load_unfelt(session, error))
		return session;
	session_free(session);
	return NULL;
}

/* The loop of the design: what the targets show changes the plan, and the plan the probes. */
static void apply_changes(struct session *session)
{
	struct cbt_error error;

	if (!session->started || session->stopped) {
		meter_rest(session->meter);
		return;
	}
	EACH_LIVE_TARGET(target, &session->targets)
		follow_catch_up(&session->follower, target);
	if (apply_plan(&session->applier, &error))
		admit_failed_probe(&session->services, &error);
	follow_check_descriptors(&session->follower);
	if (!meter_rest(session->meter) && !session->gave_up) {
		session->gave_up = true;
		fail(&error, "the trace ended before all its probes were in place");
		admit_failed_probe(&session->services, &error);
	}
}

static void read_records(struct session *session, size_t bytes)
{
	ring_consume(session->ring, bytes);
	apply_changes(session);
	holding_release(&session->holding);
}

static void read_records_for(struct session *session, uint64_t ns)
{
	struct pollfd ring = { .fd = ring_fd(session->ring), .events = POLLIN };

	for (uint64_t deadline = now_ns() + ns; now_ns() < deadline;) {
		poll(&ring, 1, milliseconds_until(deadline));
		read_records(session, RING_BYTES);
	}
}

static void count_frames(struct session *session)
{
	struct plan *plan = session->services.plan;

	EACH_LIVE_TARGET(target, &session->targets)
		discovery_count_frames(target->discovery);
	VEC_EACH(count, &plan->frame_counts)
		collector_add_frames(session->services.collector, count);
	plan->frame_counts.count = 0;
}

/* Moves all that BPF has counted into the collector. Once stopped, there is no more. */
static void drain(struct session *session)
{
	uint32_t bank;

	if (session->stopped)
		return;
	count_frames(session);
	bank = kernel_switch_banks(session->services.kernel);
	read_records(session, RING_BYTES);
	drain_bank(&session->drain, bank);
}

static int take_first_look(struct session *session, struct target *target, struct cbt_error *error)
{
	if (!discovery_wants_watch(target->discovery))
		return 0;
	/* Threads that run a pipeline's stages must show it before any is chosen for a cycle. */
	if (plan_has_stages(session->services.plan) && apply_plan(&session->applier, error))
		return -1;
	if (!watcher_begin(&session->watcher, target))
		return fail_memory(error);
	while (watcher_is_watching(&session->watcher, target)) {
		read_records_for(session, WATCH_STEP_NS);
		if (watcher_judge(&session->watcher, target, error))
			return -1;
		follow_exits(&session->follower);
	}
	return 0;
}

/* A callback that can leave unseen shows its callers, so that their probes come before the trace.
 */
static int learn_callers(struct session *session, struct cbt_error *error)
{
	VEC_EACH(callback, &session->services.plan->callbacks) {
		if (callback->leaves_unseen) {
			read_records_for(session, CALLER_WATCH_NS);
			return apply_plan(&session->applier, error);
		}
	}
	return 0;
}

/* A Pulse client with a deep buffer has no periodic thread, but its stream can be judged. */
static int check_target(struct session *session, struct cbt_error *error)
{
	if (!discovery_check(session->given->discovery, error))
		return 0;
	if (!options_are_automatic(session->options))
		return -1;
	graph_watch_begin(&session->graphs, &session->follower, given_pid(session));
	return graph_watch_has_pulse_server(&session->graphs) ? 0 : -1;
}

static int start_attached(struct session *session, struct cbt_error *error)
{
	struct target *target = session->given;

	if (!target)
		return 0;
	/* The hooks now tell of new code; this catches what came while they were being loaded. */
	target->code_size = process_code_size(target->process);
	if (process_refresh(target->process, error) ||
	    discovery_add_modules(target->discovery, error) ||
	    discovery_add_threads(target->discovery, error) ||
	    take_first_look(session, target, error) || check_target(session, error))
		return -1;
	return apply_plan(&session->applier, error) ? -1 : learn_callers(session, error);
}

/* Until it execs, its code is our caller's, so there is nothing to look at. */
static int start_launched(struct session *session, struct cbt_error *error)
{
	/* Nothing holds it back for these, and its first syscall counts. */
	if (session->services.needs.syscalls)
		apply_callbacks(&session->applier);
	return session->services.needs.roles
		       ? holding_begin(&session->holding, &session->uprobes, error)
		       : 0;
}

int session_start(struct session *session, struct cbt_error *error)
{
	if (session->services.flags & CBT_START_LAUNCHED ? start_launched(session, error)
							 : start_attached(session, error))
		return -1;
	thread_names_begin(&session->services);
	if (session->options->events) {
		session->recipients.printer = event_printer_start(&session->notices, error);
		if (!session->recipients.printer)
			return -1;
	}
	if (session->recipients.printer)
		event_printer_listen(session->recipients.printer,
				     collector_books(session->services.collector));
	graph_watch_begin(&session->graphs, &session->follower, given_pid(session));
	if (session->given)
		discovery_describe(session->given->discovery, session->description,
				   sizeof(session->description));
	else
		servers_describe(&session->graphs.servers, session->description,
				 sizeof(session->description));
	malloc_trim(0); /* the kernel's type information was several megabytes */
	meter_rest(session->meter);
	session->started = true;
	session->next_tick = now_ns() + TICK_NS;
	return 0;
}

int session_list(struct session *session, const char *glob, FILE *out, struct cbt_error *error)
{
	if (!watcher_begin(&session->watcher, session->given))
		return fail_memory(error);
	read_records_for(session, LISTING_WATCH_NS);
	session_stop(session);
	process_refresh(session->given->process, NULL);
	return discovery_list(session->given->process,
			      watcher_so_far(&session->watcher, session->given), glob, out, error);
}

static void report_withheld_events(struct session *session)
{
	struct counters counters;

	kernel_read_counters(session->services.kernel, &counters);
	if (session->recipients.printer)
		event_printer_report_withheld(session->recipients.printer,
					      counters.events_withheld);
}

static void restore_cpu_events(struct session *session)
{
	for (int cpu; (cpu = cpu_events_restore_next(session->cpu_events)) >= 0;) {
		if (!kernel_is_measuring(session->services.kernel))
			continue;
		notify(&session->notices, CBT_NOTICE_WARNING,
		       "CPU %d went offline: page faults and samples there may have been missed "
		       "for "
		       "a tenth of a second after its return",
		       cpu);
		collector_add_loss(session->services.collector, LOST_CPU_EVENTS, 1);
	}
}

static void keep_house(struct session *session, uint64_t now)
{
	const struct kernel *kernel = session->services.kernel;

	restore_cpu_events(session);
	drain(session);
	graph_watch_tick(&session->graphs, now);
	if (++session->ticks % TICKS_PER_SECOND == 0)
		report_withheld_events(session);
	follow_tick(&session->follower, !kernel_options(kernel)->settings.sees_syscalls ||
						kernel_skipped_syscalls(kernel));
	watcher_tick(&session->watcher);
	fast_exit_tick(&session->fast_exits);
	withdrawal_tick(&session->uprobes);
	apply_changes(session);
}

uint64_t session_run_round(struct session *session)
{
	uint64_t now = now_ns();

	if (now >= session->next_tick) {
		/* After a delay the beat starts again, so that no tick is left out. */
		session->next_tick =
			(now - session->next_tick < TICK_NS / 2 ? session->next_tick : now) +
			TICK_NS;
		keep_house(session, now);
	} else {
		read_records(session, BYTES_PER_ROUND);
	}
	return session->next_tick;
}

void session_pause(struct session *session)
{
	uint64_t now = now_ns();

	if (!kernel_is_measuring(session->services.kernel))
		return;
	count_frames(session);
	kernel_measure(session->services.kernel, false);
	collector_set_running(session->services.collector, false, this_moment());
	drain(session);
	servers_flush(&session->graphs.servers, now);
	drain_open_calls(&session->drain);
	/* A thread that exited meanwhile has sent its own. */
	read_records(session, RING_BYTES);
	drain_nodes(&session->drain);
}

void session_resume(struct session *session)
{
	if (session->stopped || kernel_is_measuring(session->services.kernel))
		return;
	count_frames(session); /* what they gained meanwhile does not count */
	collector_set_running(session->services.collector, true, this_moment());
	kernel_measure(session->services.kernel, true);
}

void session_reset(struct session *session)
{
	rank_afresh(session);
	drain(session);
	collector_reset(session->services.collector, this_moment());
}

void session_mark(struct session *session, uint64_t at, const char *text)
{
	collector_add_mark(session->services.collector, at, 0, text);
}

void session_progress(const struct session *session, struct cbt_progress *progress)
{
	collector_progress(session->services.collector, now_ns(), progress);
}

/* BPF saw each thread at its first call; it may have been renamed or given a policy since. */
static void refresh_threads(const struct session *session, struct roster *roster)
{
	VEC_EACH(thread, &roster->threads) {
		const struct target *target = targets_find(&session->targets, thread->who.pid);
		struct process_thread live;

		if (!target || !process_read_thread(target->process, (pid_t)thread->who.tid, &live))
			continue;
		memcpy(thread->who.comm, live.comm, sizeof(thread->who.comm));
		memcpy(thread->affinity, live.affinity, sizeof(thread->affinity));
		thread->who.policy = live.policy;
		thread->who.priority = live.priority;
	}
}

struct recording *session_record(struct session *session, bool is_window)
{
	enum recording_span span = !is_window ? WHOLE_RUN : session->stopped ? LAST_WINDOW : WINDOW;
	struct pollfd exit = { .fd = session->exit_fd, .events = POLLIN };
	struct recording *recording;

	if (is_window)
		rank_afresh(session);
	drain(session);
	if (kernel_is_measuring(session->services.kernel))
		drain_open_calls(&session->drain);
	recording = collector_record(session->services.collector, span, this_moment());
	if (!recording)
		return NULL;
	refresh_threads(session, &recording->roster);
	recording->executable = session->given ? session->given->process->executable : NULL;
	recording->whole_machine = !session->given;
	recording->catchers = (pid_t)kernel_holds(session->services.kernel)->catchers;
	if (!session->given && !options_trace_members(session->options))
		recording->idle_roots.count = 0;
	recording->target_exited = poll(&exit, 1, 0) > 0;
	VEC_EACH(warning, &session->notices.warnings)
		recording->measured->out_of_memory |=
			!VEC_APPEND(&recording->warnings, (const char **)warning, 1);
	return recording;
}

static void remove_probes(struct session *session)
{
	struct retreat retreat = cores_retreat(given_pid(session));
	size_t links = uprobes_free(&session->uprobes);

	if (links > LINKS_WORTH_A_NOTICE &&
	    !kernel_options(session->services.kernel)->batched_probes)
		notify(&session->notices, CBT_NOTICE_INFO,
		       "removing %zu probes, which this kernel does slowly, one by one", links);
	cpu_events_detach(session->cpu_events);
	tracepoints_detach(session->tracepoints);
	cores_return(&retreat);
}

void session_hurry(struct session *session)
{
	meter_cancel(session->meter);
}

void session_stop(struct session *session)
{
	if (session->stopped || !session->ring)
		return;
	session_pause(session);
	holding_end(&session->holding);
	drain(session);
	session->stopped = true;
	report_withheld_events(session);
	if (session->started && session->given && !session->gave_up)
		plan_note_unmatched(session->services.plan, session->given->process);
	meter_rest(session->meter);
	apply_notes(&session->applier);
	servers_close(&session->graphs.servers);
	remove_probes(session);
	event_printer_finish(session->recipients.printer);
	session->recipients.printer = NULL;
}

void session_free(struct session *session)
{
	struct services *services = &session->services;

	session_stop(session);
	VEC_EACH(target, &session->targets)
		if (*target != session->given)
			target_free(*target);
	VEC_FREE(&session->targets);
	target_free(session->given);
	unwinder_free(&session->unwinder);
	watcher_free(&session->watcher);
	VEC_FREE(&session->return_sites.list);
	ring_close(session->ring);
	kernel_free(services->kernel);
	collector_free(services->collector);
	plan_free(services->plan);
	if (services->modules)
		module_set_free(services->modules);
	options_free(session->options);
	meter_free(session->meter);
	notices_free(&session->notices);
	if (session->exit_fd >= 0)
		close(session->exit_fd);
	free(session);
}

const char *session_description(const struct session *session)
{
	return session->description;
}

int session_exit_fd(const struct session *session)
{
	return session->exit_fd;
}

int session_ring_fd(const struct session *session)
{
	return ring_fd(session->ring);
}
