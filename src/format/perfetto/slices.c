#include "format/perfetto/slices.h"

#include "format/perfetto/glitches.h"
#include "model/meaning.h"

#include <string.h>

#define MAX_LANES 8
#define MAX_NESTING 256

struct thread_info traced_thread(const struct cbt_snapshot *snapshot, int tid)
{
	struct thread_info found = { .tid = tid };

	VEC_EACH(thread, &snapshot->threads)
		if (thread->tid == tid)
			found = *thread;
	if (!found.pid)
		found.pid = snapshot->pid;
	return found;
}

void slices_add(struct slices *slices, const struct thread_info *thread, struct slice slice)
{
	struct slice *added = VEC_ADD(&slices->list);

	slice.pid = thread->pid;
	slice.tid = thread->tid;
	slice.comm = thread->comm;
	slice.order = slices->list.count;
	if (added)
		*added = slice;
	else
		slices->out_of_memory = true;
}

static void add_span(struct slices *slices, const struct cbt_snapshot *snapshot,
		     const struct thread_info *thread, const struct span *span)
{
	bool own_work =
		span->kind == SPAN_CALL || span->kind == SPAN_SYSCALL || span->kind == SPAN_FAULT;

	slices_add(slices, thread,
		   (struct slice){ .track = own_work ? TRACK_THREAD : TRACK_OFF_CPU,
				   .start_ns = span->start_ns,
				   .duration_ns = span->duration_ns,
				   .category = span_kind_names[span->kind],
				   .name = span->name,
				   .node = snapshot_node(snapshot, span->node) });
}

static void add_call(struct slices *slices, const struct cbt_snapshot *snapshot,
		     const struct call *call, const char *category)
{
	struct thread_info thread = traced_thread(snapshot, call->tid);
	bool held_cpu = call->cause == CAUSE_PREEMPTED || call->cause == CAUSE_WAKEUP ||
			call_wait(call) == WAIT_FOR_CORE;

	slices_add(slices, &thread,
		   (struct slice){ .track = TRACK_VERDICT,
				   .start_ns = call->start_ns,
				   .duration_ns = call->duration_ns,
				   .category = category,
				   .name = cause_names[call->cause],
				   .node = snapshot_node(snapshot, call->node),
				   .call = call,
				   .stack = call->stack });
	VEC_EACH(span, &call->spans)
		add_span(slices, snapshot, &thread, span);
	if (call->has_culprit)
		slices_add(slices, &call->culprit,
			   (struct slice){ .track = TRACK_THREAD,
					   .start_ns = call->episode_ns ? call->episode_start_ns
									: call->start_ns,
					   .duration_ns = call->episode_ns ? call->episode_ns
									   : call->duration_ns,
					   .category = "culprit",
					   .name = held_cpu ? "held the CPU" : "was waited for",
					   .call = call,
					   .stack = call->culprit_stack });
}

static void add_open_call(struct slices *slices, const struct cbt_snapshot *snapshot,
			  const struct open_call *call)
{
	struct thread_info thread = traced_thread(snapshot, call->tid);

	slices_add(slices, &thread,
		   (struct slice){ .track = TRACK_VERDICT,
				   .start_ns = (int64_t)(snapshot->elapsed_ns - call->age_ns),
				   .duration_ns = call->age_ns,
				   .category = "in flight",
				   .node = snapshot_node(snapshot, call->node),
				   .stack = call->stack });
}

static int compare_tracks(const struct slice *a, const struct slice *b)
{
	if (a->pid != b->pid)
		return COMPARE(a->pid, b->pid);
	if (a->tid != b->tid)
		return COMPARE(a->tid, b->tid);
	return a->track != b->track ? COMPARE(a->track, b->track) : COMPARE(a->lane, b->lane);
}

bool slices_share_track(const struct slice *a, const struct slice *b)
{
	return !compare_tracks(a, b);
}

/* Outer slices before inner ones. */
static int compare_places(const struct slice *a, const struct slice *b)
{
	if (!slices_share_track(a, b))
		return compare_tracks(a, b);
	if (a->start_ns != b->start_ns)
		return COMPARE(a->start_ns, b->start_ns);
	return COMPARE(b->duration_ns, a->duration_ns);
}

static int compare_slices(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;
	int order = compare_places(a, b);

	return order ? order : COMPARE(a->order, b->order);
}

static bool is_repeat(const struct slice *kept, size_t count, const struct slice *slice)
{
	for (size_t back = 1; back <= count && back <= MAX_NESTING; back++) {
		const struct slice *other = &kept[count - back];

		if (compare_places(other, slice))
			break;
		if (other->name == slice->name && other->call == slice->call &&
		    other->glitch == slice->glitch && other->step == slice->step &&
		    !strcmp(other->category, slice->category))
			return true;
	}
	return false;
}

/* Late calls that are close together each remember the same calls before them. */
static void drop_repeats(struct slices *slices)
{
	size_t kept = 0;

	VEC_EACH(slice, &slices->list)
		if (!is_repeat(slices->list.items, kept, slice))
			slices->list.items[kept++] = *slice;
	slices->list.count = kept;
}

/* Moves to the next lane each slice that straddles another's end, which viewers would drop. */
static bool clear_lane(struct slices *slices, int lane)
{
	const struct slice *previous = NULL;
	__int128 ends[MAX_NESTING];
	size_t depth = 0;
	bool moved = false;

	VEC_EACH(slice, &slices->list) {
		__int128 end = (__int128)slice->start_ns + slice->duration_ns;

		if (slice->lane != lane)
			continue;
		if (previous && !slices_share_track(previous, slice))
			depth = 0;
		while (depth && ends[depth - 1] <= slice->start_ns)
			depth--;
		if (depth == MAX_NESTING || (depth && end > ends[depth - 1])) {
			slice->lane++;
			moved = true;
		} else {
			ends[depth++] = end;
			previous = slice;
		}
	}
	return moved;
}

bool slices_build(struct slices *slices, const struct cbt_snapshot *snapshot)
{
	int lane = 0;

	*slices = (struct slices){ 0 };
	VEC_EACH(call, &snapshot->late_calls)
		add_call(slices, snapshot, call, "late");
	VEC_EACH(call, &snapshot->slowest_calls)
		add_call(slices, snapshot, call, "slow");
	VEC_EACH(call, &snapshot->open_calls)
		add_open_call(slices, snapshot, call);
	glitches_add_slices(slices, snapshot);
	VEC_SORT(&slices->list, compare_slices);
	drop_repeats(slices);
	while (lane < MAX_LANES - 1 && clear_lane(slices, lane))
		lane++;
	VEC_SORT(&slices->list, compare_slices);
	return !slices->out_of_memory;
}
