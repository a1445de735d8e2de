/* From options and a process id to live probes, and back to nothing. */
#include "plan/spec.h"
#include "trace/builder.h"
#include "trace/stacks.h"

#include <bpf/bpf.h>
#include <malloc.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LINKS_WORTH_A_NOTICE 30 /* about three seconds */

static struct kernel_wishes wishes_of(struct cbt_trace *trace)
{
	const struct cbt_options *options = trace->options;
	const struct process *process = trace->targets.items[0]->process;
	const struct plan_needs *needs = &trace->needs;
	bool launched = trace->flags & CBT_START_LAUNCHED;
	bool audits_calls = options->audit_alloc || options->audit_locks;
	bool audits = options->audit_syscalls || options->audit_faults || audits_calls;
	bool has_cycles = needs->waits || needs->threads;

	return (struct kernel_wishes){
		.settings = {
			.skip = options->skip,
			.audit_syscalls = options->audit_syscalls,
			.audit_faults = options->audit_faults,
			.audit_calls = audits_calls,
			.whole_thread = options->whole_thread,
			.events = options->events,
			.full_samples = options->sample_hz != 0,
			.uretprobe = options->exit_method == EXIT_URETPROBE,
			.follow_children = launched,
			.sees_syscalls = audits || has_cycles || launched,
			.has_cycles = has_cycles,
			.has_watch = needs->waits,
			.has_functions = needs->probes,
			.has_scopes = needs->scopes,
			.has_extras = needs->extras,
		},
		.probes = needs->probes,
		.samples = audits || options->sample_hz,
		.batched_probes = needs->probes && process_live_tid(process) == process->pid && can_batch_uprobes(),
		.log = trace_log,
		.log_context = trace,
	};
}

static int enter_first_target(struct cbt_trace *trace, struct cbt_error *error)
{
	struct target *target = trace->targets.items[0];
	struct process_entry entry = { .pid = target->process->pid };

	target->tgid = kernel_global_id(trace->kernel, target->process->pid);
	if (!target->tgid)
		return fail(error, "process %d has exited", target->process->pid);
	if (bpf_map_update_elem(trace->kernel->maps.processes, &target->tgid, &entry, BPF_ANY))
		return fail(error, "cannot name the process to the kernel: %m");
	trace->kernel->state->process_filter[target->tgid % PROCESS_FILTER_SIZE] = true;
	return 0;
}

static int prepare(struct cbt_trace *trace, const struct cbt_options *options, pid_t pid,
		   struct cbt_error *error)
{
	trace->options = options_copy(options);
	trace->modules = module_set_new((const char *const *)options->debug_dirs.items,
					options->debug_dirs.count, options->debuginfod);
	trace->stacks = stacks_new();
	trace->total = ledger_new(false);
	if (!trace->options || !trace->modules || !trace->stacks || !trace->total)
		return fail_memory(error);
	trace->plan = plan_new(trace->options, error);
	if (!trace->plan || host_check(error))
		return -1;
	trace->needs = discovery_needs(trace->plan);
	if (pid == getpid())
		return fail(error, "a process cannot trace itself");
	if (!targets_add(trace, pid, 0, error))
		return -1;
	trace->exit_fd = (int)syscall(SYS_pidfd_open, trace->targets.items[0]->process->pid, 0);
	return trace->exit_fd < 0 ? fail(error, "cannot follow process %d: %m", pid) : 0;
}

/*
 * A kernel that is not fully preemptible keeps the core for milliseconds while it makes our maps.
 * Returns false if we stay where we were; otherwise BEFORE has the cores to go back to.
 */
static bool leave_real_time_cores(const struct process *process, cpu_set_t *before)
{
	struct process_threads threads;
	cpu_set_t others;

	if (sched_getaffinity(0, sizeof(*before), before))
		return false;
	others = *before;
	process_list_threads(process, &threads);
	VEC_EACH(thread, &threads.list)
		if (thread->priority)
			CPU_CLR(thread->cpu, &others);
	VEC_FREE(&threads.list);
	return CPU_COUNT(&others) && !sched_setaffinity(0, sizeof(others), &others);
}

static int load(struct cbt_trace *trace, struct cbt_error *error)
{
	struct kernel_wishes wishes = wishes_of(trace);
	cpu_set_t cores;
	bool moved = leave_real_time_cores(trace->targets.items[0]->process, &cores);

	trace->kernel = kernel_load(&wishes, error);
	if (moved)
		sched_setaffinity(0, sizeof(cores), &cores);
	if (!trace->kernel || records_open(trace, error) || enter_first_target(trace, error))
		return -1;
	reset_ranking(&trace->kernel->state->late, trace->options->keep_late);
	reset_ranking(&trace->kernel->state->slow, SLOWEST_CALLS);
	calibrate_before_hooks(trace);
	return hooks_attach(trace, error);
}

struct cbt_trace *trace_open(const struct cbt_options *options, pid_t pid, unsigned flags,
			     struct cbt_error *error)
{
	struct cbt_trace *trace = calloc(1, sizeof(*trace));

	if (!trace) {
		fail_memory(error);
		return NULL;
	}
	trace->flags = flags;
	trace->exit_fd = trace->stop_fd = -1;
	pthread_mutex_init(&trace->lock, NULL);
	closer_init(&trace->closer);
	if (!prepare(trace, options, pid, error) && !load(trace, error))
		return trace;
	cbt_trace_free(trace);
	return NULL;
}

static int plan_attached(struct cbt_trace *trace, struct cbt_error *error)
{
	struct target *target = trace->targets.items[0];

	/* The hooks now tell of new code; this catches what came while they were being loaded. */
	target->code_changed = false;
	target->code_size = process_code_size(target->process);
	if (process_refresh(target->process, error) ||
	    discovery_add_modules(target->discovery, error) ||
	    discovery_add_threads(target->discovery, error) ||
	    (discovery_wants_watch(target->discovery) && watcher_first_look(trace, error)) ||
	    discovery_check(target->discovery, error))
		return -1;
	return apply_plan(trace, error);
}

static int plan_launched(struct cbt_trace *trace, struct cbt_error *error)
{
	/* Until it execs, its code is our caller's. */
	trace->targets.items[0]->code_changed = false;
	return trace->needs.probes ? hold_begin(trace, error) : 0;
}

struct cbt_trace *cbt_trace_start(const struct cbt_options *options, pid_t pid, unsigned flags,
				  struct cbt_error *error)
{
	struct cbt_trace *trace = trace_open(options, pid, flags, error);

	if (!trace)
		return NULL;
	if (flags & CBT_START_LAUNCHED ? plan_launched(trace, error) : plan_attached(trace, error))
		goto failed;
	discovery_describe(trace->targets.items[0]->discovery, trace->description,
			   sizeof(trace->description));
	malloc_trim(0); /* the kernel's type information was several megabytes */
	if (!(flags & CBT_START_PAUSED))
		cbt_trace_resume(trace);
	if (!pump_start(trace, error))
		return trace;
failed:
	cbt_trace_free(trace);
	return NULL;
}

static void remove_probes(struct cbt_trace *trace)
{
	size_t links = 0;

	VEC_EACH(target, &trace->targets) {
		links += (*target)->links.count;
		uprobes_detach(trace, *target);
	}
	if (links > LINKS_WORTH_A_NOTICE && !trace->kernel->wishes.batched_probes)
		trace_notice(trace, CBT_NOTICE_INFO,
			     "removing %zu probes, which this kernel does slowly, one by one",
			     links);
}

void cbt_trace_stop(struct cbt_trace *trace)
{
	cbt_trace_pause(trace);
	pump_stop(trace);
	pthread_mutex_lock(&trace->lock);
	if (!trace->stopped && trace->ring) {
		trace->stopped = true;
		STORE(trace->kernel->state->watching, false);
		hold_end(trace);
		drain(trace);
		events_show_withheld(trace);
		if (*trace->description)
			plan_note_unmatched(trace->plan, trace->targets.items[0]->process);
		apply_notes(trace);
		remove_probes(trace);
		handover_free(trace);
		hooks_detach(trace);
	}
	pthread_mutex_unlock(&trace->lock);
}

void cbt_trace_free(struct cbt_trace *trace)
{
	if (!trace)
		return;
	cbt_trace_stop(trace);
	stacks_free(trace->stacks);
	targets_free(trace);
	records_close(trace);
	closer_finish(&trace->closer);
	kernel_free(trace->kernel);
	watcher_free(trace);
	periods_free(trace);
	scopes_free(trace);
	ledger_free(trace->total);
	ledger_free(trace->window);
	if (trace->plan)
		plan_free(trace->plan);
	if (trace->modules)
		module_set_free(trace->modules);
	cbt_options_free(trace->options);
	VEC_EACH(warning, &trace->warnings)
		free(*warning);
	VEC_FREE(&trace->warnings);
	VEC_FREE(&trace->held);
	VEC_FREE(&trace->sites);
	VEC_FREE(&trace->covers);
	VEC_FREE(&trace->unfinished);
	table_free(&trace->thread_infos);
	if (trace->exit_fd >= 0)
		close(trace->exit_fd);
	if (trace->stop_fd >= 0)
		close(trace->stop_fd);
	pthread_mutex_destroy(&trace->lock);
	free(trace);
}
