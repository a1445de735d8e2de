/* Frames that a function's entry and exit, or a span's two ends, open and close. */
#include "calls/calls.h"
#include "pipelines/pipelines.h"
#include "ring.h"
#include "sched/holds.h"

MAP(callers, HASH, struct caller_key, __u32, 4096, 0);

static __always_inline __u64 position_of(const struct site *site, const struct hit *hit)
{
	return site->flags & SITE_GO ? goroutine_position(hit->sp) : hit->sp;
}

GLOBAL int keep_values(struct frame *frame, const struct hit *hit)
{
	struct callback_setup *setup;

	if (!frame || !hit)
		return 0;
	setup = &AT(control.callbacks, frame->callback);
	if (!(setup->flags & CALLS_HAVE_ROWS))
		return 0;
	frame->flags |= FRAME_HAS_ROWS;
	for (int i = 0; i < VALUE_INSTANCE; i++)
		frame->values[i] =
			narrow(hit->args[i], setup->types[i].size, setup->types[i].is_signed);
	return 0;
}

enum return_site_state {
	SITE_UNPROBED,
	SITE_PROBED,
	SITE_AWAITED /* the thread will stop until it is probed */
};

/* A hold would make a real-time thread late, and any call around this one slow. */
static __always_inline bool may_await_site(const struct thread *thread, __u32 flags)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return settings.holds && flags & CALLS_AWAIT_RETURN_SITE && flags & CALLS_LEAVE_UNSEEN &&
	       !thread->depth && task->prio >= MAX_RT_PRIO;
}

/* Returns an enum return_site_state. A new caller is reported to user space, once. */
static __always_inline int look_up_caller(const struct caller_key *key, __u32 flags, bool may_wait)
{
	__u32 *probed = bpf_map_lookup_elem(&callers, key), no = 0;
	struct caller_record *record;

	if (probed)
		return *probed ? SITE_PROBED : SITE_UNPROBED;
	if (bpf_map_update_elem(&callers, key, &no, BPF_NOEXIST) &&
	    !(flags & CALLS_NEED_RETURN_SITE))
		return SITE_UNPROBED;
	record = RESERVE(caller);
	if (!record) {
		bpf_map_delete_elem(&callers, key);
		return SITE_UNPROBED;
	}
	record->return_address = key->return_address;
	record->callback = key->callback;
	if (may_wait) {
		submit_and_hold(&record->header);
		return SITE_AWAITED;
	}
	submit(&record->header, AT_ONCE);
	return SITE_UNPROBED;
}

GLOBAL int check_return_site(struct thread *thread, __u32 callback, __u64 address, __u32 flags)
{
	struct caller_key key = { .return_address = address, .callback = callback };
	__u32 serial = ONCE(control.caller_serial);
	int state;

	if (!thread)
		return SITE_UNPROBED;
	key.tgid = thread->tgid;
	key.generation = thread->generation;
	state = look_up_caller(&key, flags, may_await_site(thread, flags));
	if (state == SITE_PROBED)
		AT(thread->callers, callback) = (struct near_caller){ address, callback, serial };
	return state;
}

GLOBAL int learn_caller(const struct site *site, const struct hit *hit, __u32 generation)
{
	struct caller_key key = { .tgid = current_tgid(), .generation = generation };

	if (!site || !hit || !(AT(control.callbacks, site->callback).flags & CALLS_LEAVE_UNSEEN))
		return 0;
	key.return_address = return_address(HAS_RETURN_SLOT ? NULL : user_registers(), hit->sp);
	key.callback = site->callback;
	return look_up_caller(&key, 0, false);
}

static __always_inline bool had_return_site(struct thread *thread, __u32 callback, __u64 address)
{
	struct near_caller *near = &AT(thread->callers, callback);

	return near->return_address == address && near->callback == callback &&
	       near->serial == ONCE(control.caller_serial);
}

static __always_inline bool is_at(const struct frame *frame, __u64 position)
{
	return frame->kind == FRAME_FUNCTION && frame->sp == position;
}

GLOBAL int drop_frames_at(struct thread *thread, __u64 position, enum outcome outcome)
{
	for (int i = MAX_FRAMES - 1; thread && i >= 0; i--)
		if (is_at(&thread->frames[i], position))
			drop_frame(thread, i, outcome);
	return 0;
}

/*
 * An open frame has the very stack pointer and return address of a new call. Either it jumped here,
 * or it is over and the same place calls again. Returns the new call's parent.
 */
GLOBAL int resolve_same_place(struct thread *thread, int top, __u32 callback, __u64 sp)
{
	struct frame *frame;
	__u64 position;
	int again;

	if (!thread)
		return -1;
	frame = &AT(thread->frames, top);
	position = frame->sp;
	again = find_frame_of(thread, FRAME_FUNCTION, callback);
	if (AT(control.callbacks, frame->callback).flags & CALLS_TAIL_JUMP &&
	    !(frame->flags & FRAME_MAY_LEAVE_UNSEEN) &&
	    (again < 0 || !is_at(&AT(thread->frames, again), position)))
		return top;
	/* Functions that jump to one another in a ring cannot be told from a throw. */
	drop_frames_at(thread, position, again >= 0 && again != top ? UNTIMED : ABANDONED);
	return current_frame(thread, sp);
}

GLOBAL int count_unframed(struct thread *thread, int parent, __u32 callback, __u64 instance)
{
	struct frame *above;
	__u32 node;

	if (!thread)
		return 0;
	above = &AT(thread->frames, parent);
	if (parent >= 0 && above->flags & FRAME_SKIPPED)
		return 0;
	node = find_node(parent < 0 ? NONE : above->node, callback, instance, thread->pid);
	if (node == NONE) {
		count_loss(LOST_NODES);
		return 0;
	}
	return count_unfinished(node, UNTIMED);
}

static __always_inline int count_unframed_stage(struct thread *thread, const struct site *site,
						const struct hit *hit)
{
	struct stage_entry *entry = &thread->pipeline.entry;

	read_entry(site, hit, entry);
	return entry->instance
		       ? count_unframed(thread, -1, stage_setup_of(site->callback)->node_callback,
					entry->instance)
		       : 0;
}

/* A stage's frame ends in sight, so only a probe in its caller has a use for that. */
static __always_inline bool needs_return_address(const struct site *site, __u32 flags)
{
	return !HAS_RETURN_SLOT || settings.uretprobe || !runs_stage(site->callback) ||
	       flags & (CALLS_REPORT_CALLERS | CALLS_LEAVE_UNSEEN);
}

GLOBAL int enter_function(struct thread *thread, const struct site *site, const struct hit *hit)
{
	__u64 position, address = 0, instance;
	struct frame *frame;
	int parent, index, probed = SITE_UNPROBED;
	__u32 flags;

	if (!thread || !site || !hit)
		return 0;
	if (!in_known_mapping(thread, hit->sp))
		learn_mapping(thread, hit->sp);
	position = position_of(site, hit);
	parent = thread->depth ? current_frame(thread, hit->sp) : -1;
	frame = &AT(thread->frames, parent);
	if (parent >= 0 && is_at(frame, position)) {
		if (site->flags & SITE_REENTERED && frame->callback == site->callback)
			return 0;
		parent = resolve_same_place(thread, parent, site->callback, hit->sp);
	}
	flags = ONCE(AT(control.callbacks, site->callback).flags);
	if (needs_return_address(site, flags))
		address = return_address(HAS_RETURN_SLOT ? NULL : user_registers(), hit->sp);
	if (flags & (CALLS_REPORT_CALLERS | CALLS_LEAVE_UNSEEN))
		probed = had_return_site(thread, site->callback, address)
				 ? SITE_PROBED
				 : check_return_site(thread, site->callback, address, flags);
	instance = hit->args[VALUE_INSTANCE];
	if (settings.has_plugins && flags & CALLS_ARE_PLUGINS)
		instance = find_instance(thread->pid, instance);
	if (!probed && flags & CALLS_NEED_RETURN_SITE)
		return runs_stage(site->callback)
			       ? count_unframed_stage(thread, site, hit)
			       : count_unframed(thread, parent, site->callback, instance);
	index = runs_stage(site->callback)
			? open_stage(thread, parent, site, hit)
			: open_frame(thread, parent, site->callback, instance, FRAME_FUNCTION);
	if (index < 0)
		return 0;
	frame = &AT(thread->frames, index);
	frame->sp = position;
	frame->return_address = address;
	frame->owner = site->flags & SITE_GO ? REGISTER_GOROUTINE(user_registers()) : 0;
	if (probed == SITE_AWAITED)
		frame->flags |= FRAME_HAS_RETURN_SITE | FRAME_MAY_LEAVE_UNSEEN | FRAME_HELD;
	else if (probed)
		frame->flags |= FRAME_HAS_RETURN_SITE;
	else if (flags & CALLS_LEAVE_UNSEEN)
		frame->flags |= FRAME_MAY_LEAVE_UNSEEN;
	return settings.reads_arguments && flags & CALLS_HAVE_ROWS ? keep_values(frame, hit) : 0;
}

static __always_inline bool returns_here(const struct frame *frame, const struct site *site,
					 const struct hit *hit)
{
	return frame->flags & FRAME_HAS_RETURN_SITE &&
	       frame->return_address + site->distance == hit->ip;
}

static __always_inline void end_call(struct thread *thread, int index)
{
	if (settings.has_stages && AT(thread->frames, index).flags & FRAME_OF_PIPELINE)
		close_stage(thread, index);
	else
		close_frame(thread, index);
}

/* Closes the innermost frame if this exit is its own. */
GLOBAL int leave_frame(struct thread *thread, const struct site *site, const struct hit *hit)
{
	struct pt_regs *regs = user_registers();
	struct callback_setup *setup;
	struct frame *frame;
	int index;

	if (!thread || !site || !hit || !thread->depth)
		return false;
	index = current_frame(thread, hit->sp);
	frame = &AT(thread->frames, index);
	if (index < 0 || !is_at(frame, position_of(site, hit)))
		return false;
	if (site->role == ROLE_RETURN_SITE && !settings.uretprobe &&
	    !returns_here(frame, site, hit))
		return false;
	if (!HAS_RETURN_SLOT && site->role != ROLE_RETURN_SITE &&
	    frame->return_address != return_address(regs, hit->sp))
		return false;
	setup = &AT(control.callbacks, frame->callback);
	if (setup->flags & CALLS_RETURN_BYTES)
		frame->values[VALUE_BYTES] =
			narrow(REGISTER_RESULT(regs), setup->types[VALUE_BYTES].size,
			       setup->types[VALUE_BYTES].is_signed);
	end_call(thread, index);
	return true;
}

/*
 * Nothing branches to a fast exit, so its call has just returned: the stack need not be read. Nor
 * need it at the end of a stage.
 */
static __always_inline bool is_fast_exit(const struct frame *frame, const struct site *site,
					 const struct hit *hit)
{
	__u32 flags = AT(control.callbacks, frame->callback).flags;

	if (!is_at(frame, hit->sp))
		return false;
	if (site->role != ROLE_RETURN_SITE)
		return HAS_RETURN_SLOT && ends_in_sight(frame);
	return returns_here(frame, site, hit) &&
	       (flags & (CALLS_NEED_RETURN_SITE | CALLS_RETURN_BYTES)) == CALLS_NEED_RETURN_SITE;
}

/* Spares most exits the reading of the stack, which tells whether a frame is alive. */
static __always_inline bool may_be_left(struct thread *thread, const struct site *site,
					const struct hit *hit)
{
	const struct frame *root = &thread->frames[0];

	return thread->depth > 1 || (thread->depth && root->kind == FRAME_FUNCTION &&
				     (site->flags & SITE_GO || root->sp <= hit->sp));
}

/* One exit ends a function and all those that jumped to it. */
GLOBAL int leave_function(struct thread *thread, const struct site *site, const struct hit *hit)
{
	if (!thread || !site || !hit || !may_be_left(thread, site, hit))
		return false;
	if (is_fast_exit(&AT(thread->frames, thread->depth - 1), site, hit))
		end_call(thread, (int)thread->depth - 1);
	else if (!leave_frame(thread, site, hit))
		return false;
	for (int i = 1;
	     i < MAX_FRAMES && may_be_left(thread, site, hit) && leave_frame(thread, site, hit);
	     i++)
		continue;
	return true;
}

GLOBAL int begin_span(struct thread *thread, const struct site *site, const struct hit *hit)
{
	int index;

	if (!thread || !site || !hit)
		return 0;
	if (site->flags & SITE_ALSO_ENDS)
		end_span(thread, site);
	index = find_frame_of(thread, FRAME_SPAN, site->callback);
	if (index >= 0)
		drop_frame(thread, index, ABANDONED);
	index = open_frame(thread, current_frame(thread, hit->sp), site->callback,
			   hit->args[VALUE_INSTANCE], FRAME_SPAN);
	return index < 0 ? 0 : keep_values(&AT(thread->frames, index), hit);
}

GLOBAL int end_span(struct thread *thread, const struct site *site)
{
	int index = site ? find_frame_of(thread, FRAME_SPAN, site->callback) : -1;

	return index < 0 ? 0 : close_frame(thread, index);
}
