/* What all audits share. */
#include "audit/audit.h"
#include "ring.h"
#include "stacks/stacks.h"

#define EVENTS_PER_SECOND 100
#define STAGE_STACKS_APART_NS 500000ULL /* on average */
#define STAGE_STACKS_AT_ONCE 200

static struct quota events;

/* A stage is no real-time code, and may make a hundred thousand syscalls a second. */
static __always_inline bool stage_affords_stack(struct thread *thread)
{
	__u64 now = bpf_ktime_get_ns(), *paid_until = &thread->pipeline.stacks_paid_until;

	if (*paid_until > now + STAGE_STACKS_AT_ONCE * STAGE_STACKS_APART_NS)
		return false;
	*paid_until = (*paid_until > now ? *paid_until : now) + STAGE_STACKS_APART_NS;
	return true;
}

GLOBAL int place_finding(struct thread *thread, struct tally_key *key, __u64 sp)
{
	int index;

	if (!thread || !key)
		return false;
	index = thread->depth ? current_frame(thread, sp) : -1;
	if (USES(ROLE_ENTER) && index < 0 && thread->depth && may_be_in_a_call(thread, sp))
		count_loss(LOST_UNAUDITED_CALLS);
	if (index >= 0 ? AT(thread->frames, index).flags & FRAME_SKIPPED
		       : !settings.whole_thread || thread->last_root == NONE)
		return false;
	key->node = index >= 0 ? AT(thread->frames, index).node : thread->last_root;
	key->between = index < 0;
	if (settings.has_stages && !settings.whole_stacks && index >= 0 &&
	    AT(thread->frames, index).flags & FRAME_OF_PIPELINE && !stage_affords_stack(thread))
		key->stack = STACK_SPARED;
	else
		key->stack = take_stack(thread, STACK_OF_EVENT);
	return true;
}

GLOBAL int count_finding(const struct tally_key *key, const struct measure *measure)
{
	struct finding_record *record;

	if (!key || !measure)
		return 0;
	if (add_to_tally(key, measure, begin_writing()))
		count_loss(LOST_FINDINGS);
	end_writing();
	if (!settings.events || !measure->counted)
		return 0;
	record = take_quota(&events, EVENTS_PER_SECOND) ? RESERVE(finding) : NULL;
	if (!record) {
		ADD(counters.events_withheld, 1);
		return 0;
	}
	record->key = *key;
	record->ns = measure->ns;
	submit(&record->header, WHEN_CONVENIENT);
	return 0;
}
