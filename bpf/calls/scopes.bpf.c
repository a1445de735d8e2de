/* Scopes that a program's own profiler starts and ends by name. A name's pointer is its identity.
 */
#include "calls/calls.h"

/* Stands for a NULL name, with the caller's address, until the end gives the real one. */
#define UNNAMED (1ULL << 63)
#define EARLY_NS 2000000000ULL

GLOBAL int start_scope(struct thread *thread, const struct site *site, const struct hit *hit)
{
	__u64 name;

	if (!thread || !site || !hit)
		return 0;
	name = hit->args[0] ? hit->args[0] : UNNAMED | return_address(user_registers(), hit->sp);
	thread->ends_to_ignore = 0;
	if (open_frame(thread, current_frame(thread, hit->sp), site->callback, name, FRAME_SCOPE) <
	    0)
		thread->scopes_too_deep++;
	return 0;
}

GLOBAL int name_late(struct thread *thread, struct frame *frame, __u64 name)
{
	struct node_entry *unnamed;
	__u32 node;

	if (!thread || !frame)
		return 0;
	frame->owner = name;
	if (frame->flags & FRAME_SKIPPED || !name)
		return 0;
	unnamed = &AT(nodes.entries, frame->node);
	if (!unnamed->alias)
		unnamed->alias = name;
	node = find_node(unnamed->parent, frame->callback, name, thread->pid);
	if (node == NONE)
		return 0;
	frame->node = node;
	if (unnamed->alias != name)
		frame->stream = 0;
	return 0;
}

GLOBAL int find_scope(struct thread *thread, __u64 name)
{
	for (int i = MAX_FRAMES - 1; thread && i >= 0; i--)
		if (thread->frames[i].kind == FRAME_SCOPE && thread->frames[i].owner == name)
			return i;
	return -1;
}

GLOBAL int close_scope_from(struct thread *thread, int index, int outermost)
{
	if (!thread || index < outermost || AT(thread->frames, index).kind != FRAME_SCOPE)
		return 0;
	close_frame(thread, index);
	/* The profiler now ends the scopes in between itself, past our probe. */
	if (index != outermost)
		thread->ends_to_ignore++;
	return 0;
}

GLOBAL int end_scope(struct thread *thread, const struct hit *hit)
{
	int top, match;

	if (!thread || !hit)
		return 0;
	if (thread->ends_to_ignore && hit->sp < thread->mismatch_sp) {
		thread->ends_to_ignore--;
		return 0;
	}
	thread->ends_to_ignore = 0;
	if (thread->scopes_too_deep) {
		thread->scopes_too_deep--;
		return 0;
	}
	top = find_frame_of(thread, FRAME_SCOPE, NONE);
	if (top < 0) {
		__u64 now = bpf_ktime_get_ns();

		/* The end of a scope that began before we came: see src/collect/nodes.c. */
		if (now - control.enabled_at < EARLY_NS)
			nodes.early_unmatched_end = now;
		return 0;
	}
	if (AT(thread->frames, top).owner & UNNAMED)
		name_late(thread, &AT(thread->frames, top), hit->args[0]);
	if (AT(thread->frames, top).owner == hit->args[0])
		return close_frame(thread, top);
	match = find_scope(thread, hit->args[0]);
	thread->mismatch_sp = hit->sp;
	for (int i = MAX_FRAMES - 1; match >= 0 && i >= 0; i--)
		close_scope_from(thread, i, match);
	return 0;
}
