/* The one program behind every uprobe; its cookie says what the place means. */
#include "common.h"

#define MARKS_PER_SECOND 1000
#define SIGHTINGS_PER_SECOND 64

GLOBAL __u64 read_argument(const struct site_arg *arg)
{
	__u64 value = 0;

	if (!arg || arg->place == IN_NOTHING)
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

/* The roles that need no frame. */
GLOBAL int report_hit(const struct site *site, const struct hit *hit, __u32 generation)
{
	struct process_entry *process = traced_process(current_tgid());
	struct note note = { 0 };
	struct pointer_key key = { 0 };

	if (!site || !hit || !process || process->generation != generation)
		return 0;
	note.id = hit->site;
	__builtin_memcpy(note.values, hit->args, sizeof(hit->args));
	if (site->role == ROLE_WATCH_ARGS) {
		note.type = RECORD_ARGUMENTS;
		send_note_and_hold(&note);
	} else if (site->role == ROLE_SCOPE_PERIOD) {
		key.pointer = hit->args[0];
		key.pid = process->pid;
		bpf_map_update_elem(&scope_periods, &key, &note.values[1], BPF_ANY);
		note.type = RECORD_SCOPE_PERIOD;
		send_note(&note, AT_ONCE);
	} else if (site->role == ROLE_MARK && state.enabled) {
		note.type = RECORD_MARK;
		ADD(state.marks, 1);
		if (!take_quota(QUOTA_MARKS, MARKS_PER_SECOND) || send_note(&note, WHEN_CONVENIENT))
			count_loss(LOST_MARKS);
	} else if (site->role == ROLE_WATCH_STACK &&
		   take_quota(QUOTA_SIGHTINGS, SIGHTINGS_PER_SECOND)) {
		note.type = RECORD_STACK_SEEN;
		note.key.stack = take_stack_aside();
		send_note(&note, AT_ONCE);
	}
	return 0;
}

static __always_inline bool opens_frame(const struct site *site)
{
	return site->role == ROLE_ENTER || site->role == ROLE_BEGIN ||
	       site->role == ROLE_SCOPE_START || site->role == ROLE_SCOPE_END;
}

/* While a function has both a breakpoint and a uprobe, the breakpoint comes first and counts. */
static __always_inline bool counted_by_breakpoint(struct thread *thread, const struct hit *hit)
{
	if (thread->breakpoint_site != hit->site + 1)
		return false;
	thread->breakpoint_site = 0;
	return true;
}

/* False if the hit concerned no open call. */
static __always_inline bool act(struct thread *thread, struct site *site, struct hit *hit)
{
	if (settings.has_scopes && site->role == ROLE_SCOPE_START)
		start_scope(thread, hit);
	else if (settings.has_scopes && site->role == ROLE_SCOPE_END)
		end_scope(thread, hit);
	else if (settings.has_extras && site->role == ROLE_BEGIN)
		begin_span(thread, site, hit);
	else if (settings.has_extras && site->role == ROLE_END)
		end_span(thread, site);
	else if (site->role == ROLE_ENTER)
		enter_function(thread, site, hit);
	else if (site->role == ROLE_RETURN || site->role == ROLE_LANDING)
		return leave_function(thread, site, hit);
	else if (settings.audit_calls)
		return counted_by_breakpoint(thread, hit) || audit_call(thread, site, hit);
	if (site->flags & SITE_ALSO_RETURNS)
		leave_function(thread, site, hit);
	return true;
}

SEC("uprobe")
int on_probe(struct pt_regs *regs)
{
	__u64 cookie = bpf_get_attach_cookie(regs);
	__u32 index = cookie, generation = cookie >> 32;
	struct site *site = bpf_map_lookup_elem(&sites, &index);
	struct hit hit = { .site = index };
	struct thread *thread;

	if (!site || site->role == ROLE_NONE)
		return 0;
	hit.sp = REGISTER_SP(regs) + site->sp_delta;
	hit.ip = REGISTER_IP(regs);
	if (settings.has_extras && site->flags & SITE_HAS_ARGS)
		for (int i = 0; i < SITE_ARGS; i++)
			hit.args[i] = read_argument(&site->args[i]);
	if (settings.has_extras && site->role >= ROLE_SCOPE_PERIOD) {
		report_hit(site, &hit, generation);
		return 0;
	}
	thread = opens_frame(site) ? adopt_thread() : traced_thread(current_tid());
	if (thread && thread->generation != generation)
		return 0;
	if (thread && act(thread, site, &hit))
		return 0;
	site->idle_hits++;
	if (settings.audit_calls && site->role >= ROLE_ALLOC)
		AT(state.idle_audits, current_tid())++;
	return 0;
}
