#include "session/records.h"

#include "collect/naming.h"
#include "kernel/processes.h"
#include "plan/leases.h"
#include "session/thread_names.h"
#include "session/withdrawal.h"

#include <string.h>

#define LONGEST_NAME 512

static struct target *target_of(const struct recipients *to, const struct record_header *header)
{
	return targets_find(to->follower->targets, header->pid);
}

/* With its mappings up to date; NULL once it has exited. */
static struct target *live_target_of(const struct recipients *to,
				     const struct record_header *header)
{
	struct target *target = target_of(to, header);

	if (!target || target->exited)
		return NULL;
	follow_catch_up(to->follower, target);
	return target;
}

static const struct known_stack *stack_in(const struct recipients *to, uint32_t stack)
{
	const struct stacks *stacks = collector_stacks(to->services->collector);

	return stack_of(&stacks->index, stacks_resolve(stacks, stack));
}

static size_t probe_at(const struct recipients *to, uint32_t site)
{
	return to->follower->uprobes->sites.items[site].probe;
}

static void on_stack_block(const struct recipients *to, const struct stack_block_record *record)
{
	stacks_add_block(collector_stacks(to->services->collector), record);
}

static void on_stack_end(const struct recipients *to, const struct stack_end_record *record)
{
	unwinder_end_copy(to->unwinder, record);
}

static void on_call(const struct recipients *to, const struct call_record *record)
{
	if (!node_at(collector_nodes(to->services->collector), record->node))
		drain_nodes(to->drain);
	collector_add_call(to->services->collector, record);
}

static void on_delay(const struct recipients *to, const struct delay_record *record)
{
	collector_add_delay(to->services->collector, record);
}

static void on_trap_stall(const struct recipients *to, const struct trap_stall_record *record)
{
	struct target *target = target_of(to, &record->header);

	if (target)
		withdrawal_begin(to->follower->uprobes, target, record);
}

static void on_open_call(const struct recipients *to, const struct open_call_record *record)
{
	collector_add_cut_short(to->services->collector, record);
}

static void on_instance(const struct recipients *to, const struct instance_record *record)
{
	const struct callback *callback = &to->services->plan->callbacks.items[record->callback];
	const struct target *target = target_of(to, &record->header);
	size_t length = strnlen(record->text, sizeof(record->text));
	char name[LONGEST_NAME] = "";

	/* BPF cannot read a page that is not resident yet, nor much text. */
	if ((length && length + 1 < sizeof(record->text)) || !target || !callback->name_instance ||
	    !callback->name_instance(target->process, record->instance, name, sizeof(name)))
		snprintf(name, sizeof(name), "%.*s", (int)length, record->text);
	if (*name)
		collector_name_instance(to->services->collector, record->header.pid,
					record->instance, name, 0);
	if (target && !target->exited)
		discovery_saw_instance(target->discovery, (int)record->callback, record->instance);
}

static void on_stage(const struct recipients *to, const struct stage_record *record)
{
	const char *verb = to->services->plan->callbacks.items[record->callback].name;
	struct target *target = live_target_of(to, &record->header);
	char name[STAGE_NAME_SIZE + 1], label[LONGEST_NAME];

	snprintf(name, sizeof(name), "%.*s", STAGE_NAME_SIZE, record->name);
	snprintf(label, sizeof(label), "%s%s%s", verb, *verb && *name ? " " : "", name);
	collector_name_instance(to->services->collector, record->header.pid, record->instance,
				label, record->traits);
	if (!target)
		return;
	discovery_saw_stage(target->discovery, (pid_t)record->header.tid, (int)record->callback,
			    record->instance, name);
	watcher_note_thread_change(to->follower->watcher, target);
	target->probes_changed = true;
}

static void on_scope_period(const struct recipients *to, const struct scope_period_record *record)
{
	drain_nodes(to->drain);
	collector_declare_period(to->services->collector, record);
}

static void on_thread(const struct recipients *to, const struct thread_record *record)
{
	roster_add_thread(collector_roster(to->services->collector), record);
}

static void on_thread_name(const struct recipients *to, const struct thread_name_record *record)
{
	leases_name_spare(to->services->plan, (int)record->owner.callback, (pid_t)record->owner.pid,
			  record->name.text);
	thread_names_replenish(to->services);
}

static void on_activity(const struct recipients *to, const struct activity_record *record)
{
	collector_add_activity(to->services->collector, record);
}

static void on_absence(const struct recipients *to, const struct absence_record *record)
{
	collector_add_absence(to->services->collector, record);
}

static void on_thread_sample(const struct recipients *to, const struct thread_sample_record *record)
{
	collector_add_thread_sample(to->services->collector, record);
}

static void on_finding(const struct recipients *to, const struct finding_record *record)
{
	struct collector *collector = to->services->collector;
	struct finding_event event = { *record, collector_began_at(collector),
				       .stack = stack_in(to, record->key.stack) };
	const struct callback *callback;
	const struct node_facts *node;

	drain_nodes(to->drain);
	node = node_at(collector_nodes(collector), record->key.node);
	if (!node || !to->printer)
		return;
	callback = &to->services->plan->callbacks.items[node->entry.callback];
	event.node_name = node_label(node, callback);
	snprintf(event.instance, sizeof(event.instance), "%.63s",
		 node_instance_text(node, callback).text);
	if (tally_has_site(&record->key))
		event.site = *collector_site(collector, record->key.what);
	event_printer_add(to->printer, &event);
}

static void on_incident(const struct recipients *to, const struct incident_record *record)
{
	collector_add_incident(to->services->collector, record);
}

static void on_graph_run(const struct recipients *to, const struct graph_run_record *record)
{
	servers_on_run(to->servers, record);
}

static void on_activation(const struct recipients *to, const struct activation_record *record)
{
	servers_on_activation(to->servers, record);
}

static void on_remap(const struct recipients *to, const struct remap_record *record)
{
	servers_on_remap(to->servers, record);
}

static void on_late_exec(const struct recipients *to, const struct late_exec_record *record)
{
	servers_on_exec(to->servers, (pid_t)record->header.pid);
}

static void on_pulse_message(const struct recipients *to, const struct pulse_message_record *record)
{
	servers_on_pulse_message(to->servers, record);
}

static void on_pcm(const struct recipients *to, const struct pcm_record *record)
{
	servers_on_pcm(to->servers, record);
}

static void on_mark(const struct recipients *to, const struct mark_record *record)
{
	struct collector *collector = to->services->collector;

	collector_add_mark(collector, record->header.at, (int)record->header.tid,
			   collector_site(collector, record->site)->name);
}

static void on_code(const struct recipients *to, const struct code_record *record)
{
	follow_code(to->follower, record);
}

static void on_main_exit(const struct recipients *to, const struct main_exit_record *record)
{
	struct target *target = target_of(to, &record->header);

	if (target)
		uprobes_check_main_thread(to->follower->uprobes, target, true);
}

static void on_wait(const struct recipients *to, const struct wait_record *record)
{
	watcher_add_wait(to->follower->watcher, record);
}

static void count_successors(const struct services *services)
{
	struct plan *plan = services->plan;

	VEC_EACH(instance, &plan->successors) {
		instance->handle =
			kernel_create_instance(services->kernel, instance->pid, instance->handle);
		catalogue_add_instance(&plan->catalogue, instance);
	}
	VEC_FREE(&plan->successors);
}

static void on_arguments(const struct recipients *to, const struct arguments_record *record)
{
	struct target *target = live_target_of(to, &record->header);

	if (!target)
		return;
	discovery_saw_arguments(target->discovery, probe_at(to, record->site),
				(pid_t)record->header.tid, (const uint64_t *)record->args);
	count_successors(to->services);
	target->probes_changed = true;
}

static void on_sighting(const struct recipients *to, const struct sighting_record *record)
{
	struct target *target = live_target_of(to, &record->header);
	const struct raw_stack *stack = &stack_in(to, record->stack)->raw;

	if (!target || !stack->count)
		return;
	discovery_saw_stack(target->discovery, probe_at(to, record->site),
			    (pid_t)record->header.tid, stack, record->argument);
	target->probes_changed = true;
}

static void on_caller(const struct recipients *to, const struct caller_record *record)
{
	const struct target *target = live_target_of(to, &record->header);

	if (target)
		fast_exit_add_caller(to->follower->fast_exits, target, record);
}

#define DISPATCH(name)                                                                             \
	case RECORD_TYPE(name): {                                                                  \
		_Static_assert(!offsetof(struct name##_record, header), "the header comes first"); \
		on_##name(to, (const struct name##_record *)record);                               \
		break;                                                                             \
	}

void records_dispatch(void *recipients, const struct record_header *record)
{
	const struct recipients *to = recipients;

	if (record->stop)
		holding_remember(to->holding, record);
	switch ((enum record_type)record->type) {
		EACH_RECORD(DISPATCH)
	}
}
