/* The one program behind every uprobe; its cookie says what the place means. */
#include "audit/audit.h"
#include "pipelines/pipelines.h"
#include "sched/holds.h"
#include "sched/sched.h"
#include "self/cost.h"
#include "stacks/stacks.h"

#define MARKS_PER_SECOND 1000
#define SIGHTINGS_PER_SECOND 64
#define QUICK_SIGHTING_NS 20000
#define LONG_SIGHTING_NS 1000000

MAP(sites, ARRAY, __u32, struct site, MAX_SITES, 0);

static struct quota marks, sightings;
static __u64 next_sighting;

GLOBAL __u64 read_argument(const struct site_arg *arg)
{
	__u64 value = 0;

	if (!arg)
		return 0;
	if (arg->place == IN_CONSTANT)
		return arg->value;
	bpf_probe_read_kernel(&value, sizeof(value),
			      (char *)user_registers() + arg->register_offset);
	if (arg->place == IN_MEMORY) {
		__u64 address = value + arg->value;

		value = 0;
		bpf_probe_read_user(&value, ((arg->size - 1) & 7) + 1, (void *)address);
	}
	return narrow(value, arg->size, arg->is_signed);
}

GLOBAL int send_arguments(const struct site *site, const struct hit *hit)
{
	struct arguments_record *record;

	if (!site || !hit)
		return 0;
	record = RESERVE(arguments);
	if (!record) {
		count_loss(LOST_PROCESSES);
		return 0;
	}
	record->site = hit->site;
	__builtin_memcpy(record->args, hit->args, sizeof(hit->args));
	if (settings.has_plugins && site->creates_instance)
		record->args[0] = create_instance(record->header.pid, hit->args[0]);
	if (site->only_tells)
		submit(&record->header, AT_ONCE);
	else
		submit_and_hold(&record->header);
	return 0;
}

GLOBAL int declare_period(__u32 pid, __u64 name, __u64 period)
{
	struct pointer_key key = { .pointer = name, .pid = pid };
	struct scope_period_record *record;

	if (!period)
		return 0;
	bpf_map_update_elem(&scope_periods, &key, &period, BPF_ANY);
	record = RESERVE(scope_period);
	if (!record)
		return 0;
	record->instance = name;
	record->period = period;
	submit(&record->header, AT_ONCE);
	return 0;
}

GLOBAL int send_mark(__u32 site)
{
	struct mark_record *record;

	if (!control.enabled)
		return 0;
	ADD(counters.marks, 1);
	record = take_quota(&marks, MARKS_PER_SECOND) ? RESERVE(mark) : NULL;
	if (!record) {
		count_loss(LOST_MARKS);
		return 0;
	}
	record->site = site;
	submit(&record->header, WHEN_CONVENIENT);
	return 0;
}

GLOBAL int send_sighting(__u32 site, __u64 argument)
{
	struct thread *thread = traced_thread(current_tid());
	struct sighting_record *record;
	__u64 began = bpf_ktime_get_ns(), ns;
	__u32 stack;

	if (began < next_sighting || !take_quota(&sightings, SIGHTINGS_PER_SECOND))
		return 0;
	stack = take_stack_aside();
	ns = bpf_ktime_get_ns() - began;
	if (thread)
		charge_tracer(thread, ns);
	/* One callback may pass a hook dozens of times, each with a new stack. */
	if (ns > QUICK_SIGHTING_NS)
		next_sighting = began + (ns < LONG_SIGHTING_NS ? ns : LONG_SIGHTING_NS) * 20;
	record = RESERVE(sighting);
	if (!record)
		return 0;
	record->site = site;
	record->stack = stack;
	record->argument = argument;
	submit(&record->header, AT_ONCE);
	return 0;
}

/* A probe that is left from before an exec, or is another process's, gets NULL from these two. */
static __always_inline struct thread *thread_of(const struct site *site, __u32 generation,
						bool opens_frame)
{
	struct thread *thread = opens_frame ? adopt_thread() : traced_thread(current_tid());

	if (!thread || thread->generation != generation)
		return NULL;
	begin_run(thread, site->trap);
	return thread;
}

static __always_inline struct process_entry *process_of(__u32 generation)
{
	struct process_entry *process = traced_process(current_tgid());

	return process && process->generation == generation ? process : NULL;
}

static __always_inline void prepare_for_call(const struct site *site, const struct hit *hit,
					     __u32 generation)
{
	learn_caller(site, hit, generation);
	if (runs_stage(site->callback))
		only_meet_stage(site, hit);
}

static __always_inline void act(struct site *site, const struct hit *hit, __u32 generation)
{
	struct process_entry *process;
	struct thread *thread = NULL;

	/* No default, so that a role without a case does not compile. */
	switch ((enum role)site->role) {
	case ROLE_ENTER:
		thread = USES(ROLE_ENTER) ? thread_of(site, generation, true) : NULL;
		if (thread)
			enter_function(thread, site, hit);
		else if (USES(ROLE_ENTER) && !control.session && process_of(generation))
			prepare_for_call(site, hit, generation);
		if (thread && site->flags & SITE_ALSO_RETURNS)
			leave_function(thread, site, hit);
		break;
	case ROLE_RETURN:
	case ROLE_RETURN_SITE:
		thread = USES(ROLE_RETURN) ? thread_of(site, generation, false) : NULL;
		if (USES(ROLE_RETURN) && !leave_function(thread, site, hit))
			site->idle_hits++;
		break;
	case ROLE_BEGIN:
		thread = USES(ROLE_BEGIN) ? thread_of(site, generation, true) : NULL;
		if (thread)
			begin_span(thread, site, hit);
		break;
	case ROLE_END:
		thread = USES(ROLE_END) ? thread_of(site, generation, false) : NULL;
		if (thread)
			end_span(thread, site);
		break;
	case ROLE_SCOPE_START:
		thread = USES(ROLE_SCOPE_START) ? thread_of(site, generation, true) : NULL;
		if (thread)
			start_scope(thread, site, hit);
		break;
	case ROLE_SCOPE_END:
		thread = USES(ROLE_SCOPE_END) ? thread_of(site, generation, true) : NULL;
		if (thread)
			end_scope(thread, hit);
		break;
	case ROLE_SCOPE_PERIOD:
		process = USES(ROLE_SCOPE_PERIOD) ? process_of(generation) : NULL;
		if (process)
			declare_period(process->pid, hit->args[0], hit->args[1]);
		break;
	case ROLE_ALLOC:
	case ROLE_LOCK:
		thread = USES(ROLE_ALLOC) || USES(ROLE_LOCK) ? thread_of(site, generation, false)
							     : NULL;
		if (thread)
			audit_call(thread, site, hit);
		break;
	case ROLE_LIBRARY_CALL:
		thread = USES(ROLE_LIBRARY_CALL) ? thread_of(site, generation, false) : NULL;
		if (thread)
			audit_library_call(thread, hit);
		break;
	case ROLE_MARK:
		if (USES(ROLE_MARK) && process_of(generation))
			send_mark(hit->site);
		break;
	case ROLE_WATCH_ARGS:
		if (USES(ROLE_WATCH_ARGS) && process_of(generation))
			send_arguments(site, hit);
		break;
	case ROLE_WATCH_STACK:
		if (USES(ROLE_WATCH_STACK) && process_of(generation))
			send_sighting(hit->site, hit->args[0]);
		break;
	case ROLE_LINK_PADS:
		if (USES(ROLE_LINK_PADS))
			forget_pads();
		break;
	case ROLE_CHANGE_STATE:
		if (USES(ROLE_CHANGE_STATE))
			follow_state(hit->args[0], hit->args[1]);
		break;
	}
	if (thread)
		end_run(thread);
}

static __always_inline bool meets_condition(const struct site *site, const struct pt_regs *regs)
{
	return !(REGISTER_FLAGS(regs) & site->tested_flags) == !(site->flags & SITE_IF_FLAG_SET);
}

static __always_inline void read_arguments(const struct site *site, const struct pt_regs *regs,
					   struct hit *hit)
{
	if ((site->role == ROLE_ENTER && runs_stage(site->callback)) ||
	    site->role == ROLE_CHANGE_STATE) {
		hit->args[0] = REGISTER_ARG0(regs);
		hit->args[1] = REGISTER_ARG1(regs);
	} else if (site->flags & SITE_HAS_ARGS) {
		for (int i = 0; i < SITE_ARGS; i++)
			if (site->args[i].place != IN_NOTHING)
				hit->args[i] = read_argument(&site->args[i]);
	}
}

SEC("uprobe")
int on_probe(struct pt_regs *regs)
{
	__u64 cookie = bpf_get_attach_cookie(regs);
	__u32 index = cookie;
	struct site *site = bpf_map_lookup_elem(&sites, &index);
	struct hit hit = { .site = index };

	if (!site || (settings.has_stages && !meets_condition(site, regs)))
		return 0;
	hit.sp = REGISTER_SP(regs) + site->sp_delta;
	hit.ip = REGISTER_IP(regs);
	if (settings.reads_arguments)
		read_arguments(site, regs, &hit);
	act(site, &hit, cookie >> 32);
	if (settings.holds && (site->role == ROLE_WATCH_ARGS || site->role == ROLE_ENTER))
		call_catcher(regs);
	return 0;
}
