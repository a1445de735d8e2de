/* Allocations and locks, which may make no syscall. Only their entries are probed. */
#include "common.h"

#define UNWATCHED_NOTES_PER_SECOND 1024

/* new calls malloc, and delete jumps to free: the program asked once. */
static __always_inline bool is_part_of(const struct audited_call *outer,
				       const struct audited_call *call)
{
	if (outer->function == call->function)
		return false;
	if (call->sp == outer->sp && call->return_address == outer->return_address)
		return outer->may_jump;
	return call->sp < outer->sp &&
	       call->return_address - outer->function < outer->function_size;
}

GLOBAL int audit_call(struct thread *thread, const struct site *site, const struct hit *hit)
{
	struct measure measure = { .counted = true };
	struct pt_regs *regs = user_registers();
	struct audited_call call = { 0 }, *last;

	if (!thread || !site || !hit || (!thread->depth && !settings.whole_thread))
		return false;
	last = site->role == ROLE_LOCK ? &thread->lock : &thread->allocation;
	call.sp = hit->sp;
	call.return_address = return_address(regs, hit->sp);
	if (site->flags & SITE_JUMPS_BACK) {
		/* The entry that follows then looks like a jump from another function. */
		if (call.sp == last->sp && call.return_address == last->return_address) {
			last->function = 0;
			last->may_jump = true;
		}
		return true;
	}
	call.function = REGISTER_IP(regs) - site->distance;
	call.function_size = site->function_size;
	call.may_jump = !!(site->flags & SITE_MAY_JUMP);
	if (is_part_of(last, &call)) {
		call.key = last->key;
	} else {
		call.key.type = site->role == ROLE_LOCK ? TALLY_LOCK : TALLY_ALLOC;
		call.key.what = hit->site;
		if (!place_finding(thread, &call.key, hit->sp))
			return false;
		count_finding(&call.key, &measure);
	}
	*last = call;
	return true;
}

SEC("perf_event")
int on_breakpoint(void *context)
{
	struct thread *thread = traced_thread(bpf_get_current_pid_tgid());
	struct pt_regs *regs = user_registers();
	struct hit hit = { .site = NONE };
	__u8 instruction = 0;
	struct site *site;

	/* An inherited event has no cookie. */
	for (int i = 0; i < BREAKPOINTS; i++)
		if (state.breakpoints[i].address == REGISTER_IP(regs))
			hit.site = state.breakpoints[i].site;
	site = bpf_map_lookup_elem(&sites, &hit.site);
	if (!thread || !site) {
		state.idle_breakpoint_hits++;
		return 0;
	}
	hit.sp = REGISTER_SP(regs) + site->sp_delta;
	bpf_probe_read_user(&instruction, sizeof(instruction), (void *)REGISTER_IP(regs));
	thread->breakpoint_site = instruction == UPROBE_FIRST_BYTE ? hit.site + 1 : 0;
	audit_call(thread, site, &hit);
	return 0;
}

/* A thread that was spared the breakpoints goes unaudited until the uprobes are back. */
GLOBAL int check_watched(void)
{
	__u32 tid = bpf_get_current_pid_tgid();
	struct note note = { .type = RECORD_UNWATCHED };

	if (!bpf_map_lookup_elem(&spared_threads, &tid))
		return 0;
	count_loss(LOST_UNAUDITED_CALLS);
	if (take_quota(QUOTA_SIGHTINGS, UNWATCHED_NOTES_PER_SECOND))
		send_note(&note, AT_ONCE);
	return 0;
}
