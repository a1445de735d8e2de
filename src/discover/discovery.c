#include "discover/discovery.h"

#include "base/clock.h"
#include "discover/check.h"
#include "discover/cycles.h"
#include "discover/describe.h"
#include "discover/hangs.h"
#include "discover/plugins/search.h"

/* For reading a host's memory: before the trace begins, and in each tick of it. */
#define FIRST_LOOK_NS (3 * SECOND)
#define LATER_LOOK_NS (30 * MILLISECOND)

struct discovery {
	struct plan *plan;
	const struct process *process;
	struct framework_set frameworks;
	struct thread_set threads;
	struct cycle_search cycles;
	struct plugin_search plugins;
};

struct plan_needs discovery_needs(const struct plan *plan)
{
	struct plan_needs needs = plan_needs(plan);

	frameworks_add_needs(plan->options, &needs);
	plugins_add_needs(plan->options, &needs);
	return needs;
}

struct discovery *discovery_new(struct plan *plan, const struct process *process,
				struct cbt_error *error)
{
	struct discovery *discovery = calloc(1, sizeof(*discovery));

	if (!discovery) {
		fail_memory(error);
		return NULL;
	}
	discovery->plan = plan;
	discovery->process = process;
	frameworks_init(&discovery->frameworks, plan, process);
	plugins_init(&discovery->plugins, plan, process);
	threads_init(&discovery->threads, plan, process);
	discovery->cycles = (struct cycle_search){ .threads = &discovery->threads,
						   .frameworks = &discovery->frameworks,
						   .backlogs.threads = &discovery->threads };
	if (!plan_commit(plan, error))
		return discovery;
	discovery_free(discovery);
	return NULL;
}

void discovery_free(struct discovery *discovery)
{
	if (!discovery)
		return;
	backlogs_free(&discovery->cycles.backlogs);
	threads_free(&discovery->threads);
	plugins_free(&discovery->plugins);
	frameworks_free(&discovery->frameworks);
	free(discovery);
}

int discovery_add_modules(struct discovery *discovery, struct cbt_error *error)
{
	struct modules fresh = { 0 };
	/* The specs come first, so that their settings win over a framework's. */
	int result = modules_match(discovery->plan, discovery->process, &fresh, error);

	if (discovery->plan->targets_wait)
		check_word_size(discovery->plan, discovery->process);
	frameworks_add_modules(&discovery->frameworks);
	plugins_add_modules(&discovery->plugins);
	modules_finish(discovery->plan, &fresh);
	return plan_commit(discovery->plan, error) ? -1 : result;
}

int discovery_add_threads(struct discovery *discovery, struct cbt_error *error)
{
	threads_update(&discovery->threads);
	return plan_commit(discovery->plan, error);
}

int discovery_add_watch(struct discovery *discovery, const struct watch *watch,
			struct cbt_error *error)
{
	threads_update(&discovery->threads);
	cycles_choose(&discovery->cycles, watch);
	if (threads_have_choice(&discovery->threads))
		frameworks_find_callbacks(&discovery->frameworks);
	return plan_commit(discovery->plan, error);
}

bool discovery_wants_watch(const struct discovery *discovery)
{
	return cycles_want_watch(&discovery->cycles);
}

bool discovery_wants_probe(const struct discovery *discovery, size_t probe)
{
	return !probe_is_hook(&discovery->plan->probes.items[probe]) ||
	       backlogs_want_probe(&discovery->cycles.backlogs, probe) ||
	       hooks_want_probe(&discovery->frameworks.hooks, probe);
}

void discovery_saw_arguments(struct discovery *discovery, size_t probe, pid_t tid,
			     const uint64_t args[PROBE_ARGS])
{
	plugin_hooks_saw(&discovery->plugins.hooks, probe, tid, args);
	hooks_saw_arguments(&discovery->frameworks.hooks, probe, tid, args);
	plan_commit(discovery->plan, NULL);
}

void discovery_saw_stack(struct discovery *discovery, size_t probe, pid_t tid,
			 const struct raw_stack *stack, uint64_t argument)
{
	const struct followed *followed = threads_find(&discovery->threads, tid);
	struct code_address caller = framework_callee(stack);

	/* A function that holds the thread's wait is its loop, and never returns. */
	if (!followed || !followed->framework ||
	    (caller.module == followed->loop.module && caller.address == followed->loop.address))
		caller.module = NULL;
	backlogs_saw_call(&discovery->cycles.backlogs, probe, tid, argument);
	hooks_saw_caller(&discovery->frameworks.hooks, probe, caller);
	plan_commit(discovery->plan, NULL);
}

void discovery_saw_instance(struct discovery *discovery, int callback, uint64_t value)
{
	const struct callback seen = discovery->plan->callbacks.items[callback];

	if (seen.is_plugin)
		plugins_saw_instance(&discovery->plugins, &seen, value);
	plan_commit(discovery->plan, NULL);
}

void discovery_saw_stage(struct discovery *discovery, pid_t tid, int callback, uint64_t instance,
			 const char *name)
{
	const struct callback *seen = &discovery->plan->callbacks.items[callback];

	frameworks_saw_stage(&discovery->frameworks, tid, seen->framework,
			     &(struct stage_sighting){ seen->stage.call, instance, name });
	plan_commit(discovery->plan, NULL);
}

void discovery_count_frames(struct discovery *discovery)
{
	frameworks_count_frames(&discovery->frameworks);
}

void discovery_tick(struct discovery *discovery)
{
	plugins_look(&discovery->plugins, LATER_LOOK_NS);
	hangs_recheck(discovery->plan, discovery->process);
	plan_commit(discovery->plan, NULL);
}

int discovery_check(struct discovery *discovery, struct cbt_error *error)
{
	plugins_take_first_look(&discovery->plugins, FIRST_LOOK_NS);
	if (check_choices(&discovery->cycles, error))
		return -1;
	discovery->plan->announces = true;
	return 0;
}

void discovery_describe(const struct discovery *discovery, char *text, size_t size)
{
	describe_choices(&discovery->frameworks, text, size);
}
