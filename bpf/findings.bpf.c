/* What all audits share. */
#include "common.h"

#define EVENTS_PER_SECOND 100

GLOBAL int place_finding(struct thread *thread, struct tally_key *key, __u64 sp)
{
	int index;

	if (!thread || !key)
		return false;
	index = thread->depth ? current_frame(thread, sp) : -1;
	if (settings.has_functions && index < 0 && thread->depth && may_be_in_a_call(thread, sp))
		count_loss(LOST_UNAUDITED_CALLS);
	if (index >= 0 ? AT(thread->frames, index).flags & FRAME_SKIPPED
		       : !settings.whole_thread || thread->last_root == NONE)
		return false;
	key->node = index >= 0 ? AT(thread->frames, index).node : thread->last_root;
	key->between = index < 0;
	key->stack = take_stack(thread, 0);
	return true;
}

GLOBAL int count_finding(const struct tally_key *key, const struct measure *measure)
{
	struct note note;

	if (!key || !measure)
		return 0;
	if (add_to_tally(key, measure, begin_writing()))
		count_loss(LOST_FINDINGS);
	end_writing();
	if (!settings.events || !measure->counted || key->node == OWN_NODE)
		return 0;
	note = (struct note){ .type = RECORD_FINDING, .key = *key, .values = { measure->ns } };
	if (!take_quota(QUOTA_EVENTS, EVENTS_PER_SECOND) || send_note(&note, WHEN_CONVENIENT))
		ADD(state.events_withheld, 1);
	return 0;
}
