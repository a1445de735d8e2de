/* Allocations, locks and other library calls, which may make no syscall. Only their entries are
 * probed. */
#include "audit/audit.h"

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
		return 0;
	last = site->role == ROLE_LOCK ? &thread->lock : &thread->allocation;
	call.sp = hit->sp;
	call.return_address = return_address(regs, hit->sp);
	if (site->flags & SITE_JUMPS_BACK) {
		/* The entry that follows then looks like a jump from another function. */
		if (call.sp == last->sp && call.return_address == last->return_address) {
			last->function = 0;
			last->may_jump = true;
		}
		return 0;
	}
	call.function = REGISTER_IP(regs) - site->distance;
	call.function_size = site->function_size;
	call.may_jump = !!(site->flags & SITE_MAY_JUMP);
	if (is_part_of(last, &call)) {
		call.key = last->key;
	} else {
		call.key.type = site->role == ROLE_LOCK ? TALLY_LOCK : TALLY_ALLOC;
		call.key.what = hit->site;
		if (site->flags & SITE_HAS_ARGS && !hit->args[0])
			call.key.detail = DETAIL_NULL;
		if (!place_finding(thread, &call.key, hit->sp))
			return 0;
		count_finding(&call.key, &measure);
	}
	*last = call;
	return 0;
}

/* These call each other at any depth, so user space sorts out by their stacks which came first. */
GLOBAL int audit_library_call(struct thread *thread, const struct hit *hit)
{
	struct tally_key key = { .type = TALLY_LIBRARY_CALL };
	struct measure measure = { .counted = true };

	if (!thread || !hit || (!thread->depth && !settings.whole_thread))
		return 0;
	key.what = hit->site;
	if (place_finding(thread, &key, hit->sp))
		count_finding(&key, &measure);
	return 0;
}
