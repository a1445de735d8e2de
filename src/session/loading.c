#include "session/loading.h"

#include "base/clock.h"
#include "base/text.h"
#include "kernel/links.h"
#include "process/host.h"
#include "process/threads.h"
#include "servers/servers.h"
#include "session/apply.h"
#include "session/thread_names.h"

#include <unistd.h>

#define NOTABLE_HOLD_NS (2 * MILLISECOND)

/* True if the probes must not be batched, so that no other process feels our uretprobes. */
static bool confine_uretprobes(const struct services *services)
{
	if (services->options->exit_method != EXIT_URETPROBE)
		return false;
	if (host_grants_admin() && can_confine_uretprobes())
		return true;
	notify(services->notices, CBT_NOTICE_WARNING,
	       "--exit=uretprobe also replaces return addresses in any other process in which a "
	       "tracer probes the same functions, and can crash it: to prevent that takes Linux "
	       "6.13 "
	       "and CAP_SYS_ADMIN; --exit=auto is safe");
	return false;
}

static struct load_options options_for(const struct services *services,
				       const struct process *process)
{
	const struct cbt_options *options = services->options;
	const struct plan_needs *needs = &services->needs;
	bool launched = services->flags & CBT_START_LAUNCHED;
	bool audits = options->audit_syscalls || options->audit_faults || options->audit_alloc ||
		      options->audit_locks || options->audit_library;
	bool has_cycles = needs->waits || needs->threads;

	return (struct load_options){
		.settings = {
			.skip = options->skip,
			.own_pid = getpid(),
			.roles = roles_for(needs),
			.audit_syscalls = options->audit_syscalls,
			.audit_faults = options->audit_faults,
			.whole_thread = options->whole_thread,
			.events = options->events,
			.full_samples = options->sample_hz != 0,
			.whole_stacks = !!(services->flags & CBT_START_STRICT),
			.uretprobe = options->exit_method == EXIT_URETPROBE,
			.follow_children = launched,
			.holds = launched && needs->roles,
			.sees_syscalls = audits || has_cycles || launched || needs->syscalls,
			.times_syscalls = needs->syscalls,
			.graphs = !process || (!launched && servers_may_concern(process)),
			.has_cycles = has_cycles,
			.has_watch = needs->waits,
			.names_threads = named_specs_of(services->plan).count > 0,
			.has_plugins = needs->plugins,
			.has_stages = needs->stages,
			.reads_arguments = needs->arguments,
		},
		.samples = audits || options->sample_hz || !process,
		.batched_probes = needs->roles && !confine_uretprobes(services) &&
				  (!process || process_live_tid(process) == process->pid) && can_batch_uprobes(),
		.log = notify_lines,
		.log_context = services->notices,
	};
}

static void admit_hold(const struct services *services, uint64_t ns)
{
	if (ns >= NOTABLE_HOLD_NS)
		notify(services->notices, CBT_NOTICE_WARNING,
		       "cbtrace held a core for about %s as it started, and a real-time thread "
		       "runs there: a glitch just before the trace may have been cbtrace's "
		       "doing. Leave one core free, or boot with preempt=full",
		       text_time(ns).text);
}

struct kernel *load_for(const struct services *services, const struct process *process,
			const struct retreat *retreat, struct cbt_error *error)
{
	struct load_options options = options_for(services, process);
	struct kernel *kernel;

	options.shares_cores = retreat->crowded;
	options.claim_priority = cores_claim_priority(retreat);
	kernel = kernel_load(&options, error);
	if (kernel && retreat->crowded)
		admit_hold(services, kernel_longest_hold(kernel));
	return kernel;
}
