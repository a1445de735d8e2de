#include "session/apply.h"

#include "kernel/control.h"
#include "kernel/processes.h"
#include "kernel/sites.h"
#include "kernel/thread_names.h"

#include <string.h>

_Static_assert(PLAN_MAX_CALLBACKS <= MAX_CALLBACKS && (int)PROBE_ARGS == (int)VALUES &&
		       (int)PROBE_ARG_INSTANCE == (int)VALUE_INSTANCE &&
		       KEY_SET_SIZE == SCHEME_KEYS && WATCH_MAX_SAMPLES == WAITS_PER_WATCH,
	       "the plan's limits are BPF's");

/* No default, so that a role without a case does not compile. */
static enum role role_for(enum probe_role role)
{
	switch (role) {
	case PROBE_ENTER:
		break;
	case PROBE_RETURN:
		return ROLE_RETURN;
	case PROBE_BEGIN:
		return ROLE_BEGIN;
	case PROBE_END:
		return ROLE_END;
	case PROBE_SCOPE_START:
		return ROLE_SCOPE_START;
	case PROBE_SCOPE_END:
		return ROLE_SCOPE_END;
	case PROBE_SCOPE_PERIOD:
		return ROLE_SCOPE_PERIOD;
	case PROBE_MARK:
		return ROLE_MARK;
	case PROBE_ALLOC:
		return ROLE_ALLOC;
	case PROBE_LOCK:
		return ROLE_LOCK;
	case PROBE_LIBRARY:
	case PROBE_FORBIDDEN:
		return ROLE_LIBRARY_CALL;
	case PROBE_WATCH_ARGS:
		return ROLE_WATCH_ARGS;
	case PROBE_WATCH_STACK:
		return ROLE_WATCH_STACK;
	case PROBE_LINK_PADS:
		return ROLE_LINK_PADS;
	case PROBE_CHANGE_STATE:
		return ROLE_CHANGE_STATE;
	}
	return ROLE_ENTER;
}

uint32_t roles_for(const struct plan_needs *needs)
{
	uint32_t roles = 0;

	for (unsigned role = 0; needs->roles >> role; role++)
		if (needs->roles >> role & 1)
			roles |= 1U << role_for(role);
	if (roles & 1U << ROLE_ENTER)
		roles |= 1U << ROLE_RETURN | 1U << ROLE_RETURN_SITE;
	return roles & 1U << ROLE_BEGIN ? roles | 1U << ROLE_END : roles;
}

static uint8_t scheme_number(struct kernel *kernel, const struct key_scheme *keys)
{
	const struct key_set *lists[KEY_LISTS] = { &keys->payload, &keys->closing,
						   &keys->trailing };
	struct scheme scheme;

	for (int list = 0; list < KEY_LISTS; list++) {
		memcpy(scheme.keys[list], lists[list]->keys, sizeof(scheme.keys[list]));
		scheme.counts[list] = lists[list]->count;
	}
	return kernel_add_scheme(kernel, &scheme);
}

static bool infers_period(const struct callback *callback)
{
	return (!callback->period_ns || callback->period_inferred) && !callback->never_periodic &&
	       !callback->polls && !callback->serves_network &&
	       (callback->kind != CALLBACK_THREAD || callback->optional || callback->paced_by);
}

/* What a short watch showed may be no period at all: calls are held against it only later. */
static struct pace first_pace(const struct callback *callback)
{
	return callback->period_inferred && !callback->polls && !callback->serves_network
		       ? (struct pace){ callback->period_ns, callback->deadline_ns }
		       : pace_for(callback, callback->period_ns);
}

static void apply_callback(struct applier *applier, int index)
{
	const struct services *services = applier->services;
	const struct callback *callback = &services->plan->callbacks.items[index];
	const struct arg_choice *values[VALUES] = { &callback->key, &callback->client,
						    &callback->bytes, &callback->instance };
	bool unseen = callback->leaves_unseen && services->options->exit_method != EXIT_URETPROBE;
	struct callback_setup setup = {
		.pace = first_pace(callback),
		.flags =
			(callback->tail_jumps ? CALLS_TAIL_JUMP : 0) |
			(unseen ? CALLS_LEAVE_UNSEEN : 0) |
			(!callback->optional || callback->is_plugin ? CALLS_AWAIT_RETURN_SITE : 0) |
			(callback->is_plugin ? CALLS_ARE_PLUGINS : 0) |
			(callback->bytes.is_result ? CALLS_RETURN_BYTES : 0) |
			(callback->kind == CALLBACK_SCOPE ? CALLS_ARE_SCOPES : 0) |
			(callback->paced_by || callback->serves_network ? CALLS_HAVE_NO_GAPS : 0) |
			(infers_period(callback) ? CALLS_INFER_PERIOD : 0),
		.stage = callback->stage,
		.scheme = callback->scheme ? scheme_number(services->kernel, callback->scheme) : 0,
	};

	for (int i = 0; i < VALUES; i++) {
		if (values[i]->wanted)
			setup.flags |= CALLS_HAVE_KEY << i;
		setup.types[i] = (struct value_type){ values[i]->size, values[i]->is_signed };
	}
	kernel_set_callback(services->kernel, index, &setup);
	if (callback->kind == CALLBACK_SYSCALL)
		kernel_time_syscall(services->kernel, callback->name, index);
}

static struct site site_for(const struct probe *probe)
{
	static const uint8_t places[] = { [ARG_NONE] = IN_NOTHING,
					  [ARG_REGISTER] = IN_REGISTER,
					  [ARG_MEMORY] = IN_MEMORY,
					  [ARG_CONSTANT] = IN_CONSTANT };
	struct site site = {
		.role = role_for(probe->role),
		.callback = probe->callback,
		.sp_delta = (int32_t)probe->site.sp_delta,
		.tested_flags = probe->site.condition.flags,
		.creates_instance = probe->creates_instance,
		.only_tells = probe->only_tells,
		.function_size = probe->site.function_size,
		.flags = (probe->site.reentered ? SITE_REENTERED : 0) |
			 (probe->site.jumps_back ? SITE_JUMPS_BACK : 0) |
			 (probe->site.condition.any_set ? SITE_IF_FLAG_SET : 0) |
			 (module_is_go(probe->module) ? SITE_GO : 0),
	};

	for (int i = 0; i < SITE_ARGS; i++) {
		const struct arg_location *arg = &probe->args[i];

		site.args[i] = (struct site_arg){ arg->value, arg->register_offset,
						  places[arg->place], arg->size, arg->is_signed };
		if (arg->place != ARG_NONE)
			site.flags |= SITE_HAS_ARGS;
	}
	return site;
}

/* What it takes to count an audited function that calls or jumps to another only once. */
static void describe_audited(const struct probe *probe, struct site *site)
{
	struct exit_sites exits = { 0 };
	uint64_t start, size;

	if (!module_function_bounds(probe->module, probe->site.address, &start, &size))
		return;
	site->distance = probe->site.address - start;
	if (sites_find_exits(probe->module, start, &exits, NULL) || exits.tail_jumps)
		site->flags |= SITE_MAY_JUMP;
	VEC_FREE(&exits.returns);
}

/* The kernel runs probes at one address in no fixed order, so pairs whose order matters are one. */
static bool has_twin(const struct plan *plan, const struct probe *probe, enum probe_role role)
{
	VEC_EACH(other, &plan->probes)
		if (other->role == role && other->site.address == probe->site.address &&
		    other->module == probe->module &&
		    (role == PROBE_ENTER || role == PROBE_RETURN ||
		     other->callback == probe->callback))
			return true;
	return false;
}

/* A uretprobe takes the return address from the top of the stack, so it sits on the very start. */
static int add_uretprobe(struct applier *applier, struct placed_site *place, struct site *entry,
			 struct cbt_error *error)
{
	struct site exit = { .role = ROLE_RETURN_SITE, .sp_delta = URETPROBE_SP_DELTA };
	struct placed_site exit_place;

	place->address = applier->services->plan->callbacks.items[place->callback].address;
	for (int i = 0; i < SITE_ARGS; i++)
		if (entry->args[i].place == IN_MEMORY)
			entry->args[i].value -= entry->sp_delta;
	entry->sp_delta = 0;
	exit_place = *place;
	exit_place.on_return = true;
	exit_place.probe = -1;
	return uprobes_add(applier->uprobes, &exit_place, &exit, error);
}

static int apply_probe(struct applier *applier, int index, struct cbt_error *error)
{
	const struct plan *plan = applier->services->plan;
	const struct probe *probe = &plan->probes.items[index];
	bool uretprobe = applier->services->options->exit_method == EXIT_URETPROBE;
	struct site site = site_for(probe);
	struct placed_site place = {
		.module = probe->module,
		.address = probe->site.address,
		.semaphore_offset = probe->semaphore_offset,
		.callback = probe->callback,
		.probe = index,
		.is_hook = probe_is_hook(probe),
	};

	if ((probe->role == PROBE_RETURN && (uretprobe || has_twin(plan, probe, PROBE_ENTER))) ||
	    (probe->role == PROBE_END && has_twin(plan, probe, PROBE_BEGIN)))
		return 0;
	if (probe->role == PROBE_ENTER && uretprobe) {
		if (add_uretprobe(applier, &place, &site, error) < 0)
			return -1;
	} else if (probe->role == PROBE_ENTER && has_twin(plan, probe, PROBE_RETURN)) {
		site.flags |= SITE_ALSO_RETURNS;
		fast_exit_rule_out(applier->fast_exits, probe->callback);
	} else if (probe->role == PROBE_BEGIN && has_twin(plan, probe, PROBE_END)) {
		site.flags |= SITE_ALSO_ENDS;
	} else if (probe_is_audit(probe)) {
		describe_audited(probe, &site);
	}
	if (probe->role == PROBE_ENTER)
		site.distance = place.address - plan->callbacks.items[probe->callback].address;
	return uprobes_add(applier->uprobes, &place, &site, error) < 0 ? -1 : 0;
}

static void apply_thread(struct applier *applier, const struct thread_choice *wanted)
{
	struct choice choice = {
		.wait = { wanted->wait.object, wanted->wait.sp, wanted->wait.syscall,
			  wanted->wait.operation },
		.callback = wanted->callback,
	};

	if (wanted->callback < 0)
		choice.calling = CALLING_NONE;
	else if (applier->services->plan->callbacks.items[wanted->callback].kind == CALLBACK_THREAD)
		choice.calling = CALLING_BURSTS;
	else
		choice.calling =
			wanted->only_when_blocking ? CALLING_BLOCKING_CYCLES : CALLING_CYCLES;
	if (wanted->by_name && wanted->callback >= 0)
		kernel_set_name_owner(
			applier->services->kernel,
			applier->services->plan->callbacks.items[wanted->callback].name,
			wanted->pid, wanted->callback);
	if (!kernel_choose(applier->services->kernel, wanted->tid, &choice))
		collector_add_loss(applier->services->collector, LOST_THREADS, 1);
}

void apply_notes(struct applier *applier)
{
	const struct plan *plan = applier->services->plan;

	while (applier->notes < plan->notes.count) {
		const struct plan_note *note = &plan->notes.items[applier->notes++];

		notify(applier->services->notices,
		       note->warning ? CBT_NOTICE_WARNING : CBT_NOTICE_INFO, "%s", note->text);
	}
}

void apply_callbacks(struct applier *applier)
{
	while (applier->callbacks < applier->services->plan->callbacks.count)
		apply_callback(applier, (int)applier->callbacks++);
}

int apply_plan(struct applier *applier, struct cbt_error *error)
{
	struct plan *plan = applier->services->plan;
	int result = 0;

	apply_notes(applier);
	collector_add_loss(applier->services->collector, LOST_PROBES, plan->missed_plugins);
	plan->missed_plugins = 0;
	apply_callbacks(applier);
	if (applier->services->needs.roles)
		return_sites_add_known(applier->return_sites);
	while (applier->services->needs.roles && applier->probes < plan->probes.count)
		result |= apply_probe(applier, (int)applier->probes++, error);
	VEC_EACH(choice, &plan->threads)
		apply_thread(applier, choice);
	plan->threads.count = 0;
	result |= uprobes_sync(applier->uprobes, error);
	return_sites_publish(applier->return_sites);
	return result;
}
