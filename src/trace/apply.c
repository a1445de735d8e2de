/* Translates the plan into BPF's terms. */
#include "trace/trace.h"

#include <bpf/bpf.h>
#include <string.h>

_Static_assert(PLAN_MAX_CALLBACKS <= MAX_CALLBACKS && PROBE_ARGS >= SITE_ARGS &&
		       KEY_SET_SIZE == SCHEME_KEYS && WATCH_MAX_SAMPLES == WAITS_PER_WATCH,
	       "the plan's limits are BPF's");

uint64_t deadline_for(const struct callback *callback, uint64_t period)
{
	if (callback && callback->deadline_ns)
		return callback->deadline_ns;
	if (callback && callback->deadline_share > 0)
		return (uint64_t)(callback->deadline_share * (double)period + 0.5);
	return period;
}

static uint8_t scheme_number(struct cbt_trace *trace, const struct key_scheme *scheme)
{
	const struct key_set *lists[KEY_LISTS] = { &scheme->payload, &scheme->closing,
						   &scheme->trailing };
	size_t index = 0;

	while (index < MAX_SCHEMES && trace->schemes[index] && trace->schemes[index] != scheme)
		index++;
	if (index == MAX_SCHEMES)
		return 0;
	trace->schemes[index] = scheme;
	for (int list = 0; list < KEY_LISTS; list++) {
		struct scheme *shared = &trace->kernel->state->schemes[index];

		memcpy(shared->keys[list], lists[list]->keys, sizeof(shared->keys[list]));
		shared->counts[list] = lists[list]->count;
	}
	return index + 1;
}

static void apply_callback(struct cbt_trace *trace, int index)
{
	const struct callback *callback = &trace->plan->callbacks.items[index];
	const struct arg_choice *values[SITE_ARGS] = { &callback->key, &callback->client,
						       &callback->bytes };
	struct callback_setup *setup = &trace->kernel->state->callbacks[index];
	bool unseen = callback->leaves_unseen && trace->options->exit_method != EXIT_URETPROBE;

	setup->period = callback->period_ns;
	setup->deadline = deadline_for(callback, callback->period_ns);
	setup->flags = (callback->tail_jumps ? CALLS_TAIL_JUMP : 0) |
		       (unseen ? CALLS_LEAVE_UNSEEN : 0) |
		       (callback->bytes.is_result ? CALLS_RETURN_BYTES : 0);
	for (int i = 0; i < SITE_ARGS; i++) {
		if (values[i]->wanted)
			setup->flags |= CALLS_HAVE_KEY << i;
		setup->types[i] = (struct value_type){ values[i]->size, values[i]->is_signed };
	}
	if (callback->scheme)
		setup->scheme = scheme_number(trace, callback->scheme);
	if (unseen)
		landings_cover_known_callers(trace, index);
}

static struct site site_for(const struct probe *probe)
{
	static const uint8_t roles[] = {
		[PROBE_ENTER] = ROLE_ENTER,
		[PROBE_RETURN] = ROLE_RETURN,
		[PROBE_BEGIN] = ROLE_BEGIN,
		[PROBE_END] = ROLE_END,
		[PROBE_SCOPE_START] = ROLE_SCOPE_START,
		[PROBE_SCOPE_END] = ROLE_SCOPE_END,
		[PROBE_SCOPE_PERIOD] = ROLE_SCOPE_PERIOD,
		[PROBE_MARK] = ROLE_MARK,
		[PROBE_ALLOC] = ROLE_ALLOC,
		[PROBE_LOCK] = ROLE_LOCK,
		[PROBE_WATCH_ARGS] = ROLE_WATCH_ARGS,
		[PROBE_WATCH_STACK] = ROLE_WATCH_STACK,
	};
	static const uint8_t places[] = { [ARG_NONE] = IN_NOTHING,
					  [ARG_REGISTER] = IN_REGISTER,
					  [ARG_MEMORY] = IN_MEMORY,
					  [ARG_CONSTANT] = IN_CONSTANT };
	struct site site = {
		.role = roles[probe->role],
		.callback = probe->callback,
		.sp_delta = (int32_t)probe->site.sp_delta,
		.function_size = probe->site.function_size,
		.flags = (probe->site.reentered ? SITE_REENTERED : 0) |
			 (probe->site.jumps_back ? SITE_JUMPS_BACK : 0) |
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

/* What BPF needs to count an allocator that calls or jumps to another only once. */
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
static int add_uretprobe(struct cbt_trace *trace, struct placed_site *place, struct site *entry,
			 struct cbt_error *error)
{
	struct site exit = { .role = ROLE_LANDING, .sp_delta = URETPROBE_SP_DELTA };
	struct placed_site exit_place;

	place->address = trace->plan->callbacks.items[place->callback].address;
	for (int i = 0; i < SITE_ARGS; i++)
		if (entry->args[i].place == IN_MEMORY)
			entry->args[i].value -= entry->sp_delta;
	entry->sp_delta = 0;
	exit_place = *place;
	exit_place.on_return = true;
	exit_place.probe = -1;
	return uprobes_add(trace, &exit_place, &exit, error);
}

static int apply_probe(struct cbt_trace *trace, int index, struct cbt_error *error)
{
	const struct plan *plan = trace->plan;
	const struct probe *probe = &plan->probes.items[index];
	bool uretprobe = trace->options->exit_method == EXIT_URETPROBE;
	struct site site = site_for(probe);
	struct placed_site place = {
		.module = probe->module,
		.address = probe->site.address,
		.semaphore_offset = probe->semaphore_offset,
		.callback = probe->callback,
		.probe = index,
	};

	if ((probe->role == PROBE_RETURN && (uretprobe || has_twin(plan, probe, PROBE_ENTER))) ||
	    (probe->role == PROBE_END && has_twin(plan, probe, PROBE_BEGIN)))
		return 0;
	if (probe->role == PROBE_ENTER && uretprobe) {
		if (add_uretprobe(trace, &place, &site, error) < 0)
			return -1;
	} else if (probe->role == PROBE_ENTER && has_twin(plan, probe, PROBE_RETURN)) {
		site.flags |= SITE_ALSO_RETURNS;
		trace->exits[probe->callback].stage = EXIT_STAYS_SLOW;
	} else if (probe->role == PROBE_BEGIN && has_twin(plan, probe, PROBE_END)) {
		site.flags |= SITE_ALSO_ENDS;
	} else if (probe->role == PROBE_ALLOC || probe->role == PROBE_LOCK) {
		describe_audited(probe, &site);
	}
	return uprobes_add(trace, &place, &site, error) < 0 ? -1 : 0;
}

static void apply_thread(struct cbt_trace *trace, const struct thread_choice *wanted)
{
	struct kernel *kernel = trace->kernel;
	uint32_t tid = kernel_global_id(kernel, wanted->tid);
	struct choice choice = {
		.wait = { wanted->wait.object, wanted->wait.sp, wanted->wait.syscall,
			  wanted->wait.operation },
		.callback = wanted->callback,
	};

	if (wanted->callback < 0)
		choice.calling = CALLING_NONE;
	else if (trace->plan->callbacks.items[wanted->callback].kind == CALLBACK_THREAD)
		choice.calling = CALLING_BURSTS;
	else
		choice.calling =
			wanted->only_when_blocking ? CALLING_BLOCKING_CYCLES : CALLING_CYCLES;
	if (tid && bpf_map_update_elem(kernel->maps.choices, &tid, &choice, BPF_EXIST) &&
	    choice.calling != CALLING_NONE) {
		if (bpf_map_update_elem(kernel->maps.choices, &tid, &choice, BPF_NOEXIST))
			trace->lost[LOST_THREADS]++;
		else
			INCREASE(kernel->state->thread_filter[tid % THREAD_FILTER_SIZE], 1);
	}
	INCREASE(kernel->state->choice_serial, 1);
}

void apply_notes(struct cbt_trace *trace)
{
	const struct plan *plan = trace->plan;

	while (plan && trace->notes_applied < plan->notes.count) {
		const struct plan_note *note = &plan->notes.items[trace->notes_applied++];

		trace_notice(trace, note->warning ? CBT_NOTICE_WARNING : CBT_NOTICE_INFO, "%s",
			     note->text);
	}
}

static bool is_wanted(const struct cbt_trace *trace, size_t probe)
{
	VEC_EACH(target, &trace->targets)
		if (discovery_wants_probe((*target)->discovery, probe))
			return true;
	return false;
}

int apply_plan(struct cbt_trace *trace, struct cbt_error *error)
{
	struct plan *plan = trace->plan;
	int result = 0;

	apply_notes(trace);
	while (trace->callbacks_applied < plan->callbacks.count)
		apply_callback(trace, (int)trace->callbacks_applied++);
	while (trace->probes_applied < plan->probes.count)
		result |= apply_probe(trace, (int)trace->probes_applied++, error);
	VEC_EACH(choice, &plan->threads)
		apply_thread(trace, choice);
	plan->threads.count = 0;
	for (size_t i = 0; i < trace->sites.count; i++)
		if (trace->sites.items[i].probe >= 0 &&
		    probe_is_hook(&plan->probes.items[trace->sites.items[i].probe]))
			uprobes_want(trace, i, is_wanted(trace, trace->sites.items[i].probe));
	result |= uprobes_sync(trace, error);
	landings_publish(trace);
	return result;
}

void apply_plan_or_warn(struct cbt_trace *trace)
{
	struct cbt_error error;

	if (trace->stopped)
		return;
	VEC_EACH(target, &trace->targets)
		target_catch_up(trace, *target);
	if (apply_plan(trace, &error)) {
		trace_notice(trace, CBT_NOTICE_WARNING, "%s", error.message);
		trace->lost[LOST_PROBES]++;
	}
}
