#include "servers/pipewire_runs.h"

#include "base/clock.h"
#include "clocks/reader.h"
#include "servers/pipewire_signals.h"

#include <sys/param.h>

/* Times are the user's to forge: only those between this long ago and now are believed. */
#define OLDEST_TIME_NS (10 * SECOND)
#define ONE_STAMP_NS 100000

static bool reaches_no_output(void *context, const struct live_member *member)
{
	struct pipewire_nodes *nodes = context;
	const struct node_name *name = pipewire_name_of(nodes, member->source_id);

	nodes->wants_links = true;
	return name && !name->is_heard && !member->is_driver;
}

static bool is_recent(uint64_t time, uint64_t now)
{
	return now - time < OLDEST_TIME_NS;
}

/* A driver that was held up runs its overdue cycles at once, and only the last of them is read. */
static uint64_t first_due(const struct pipewire_node *node, const struct graph_run_record *reading,
			  uint64_t period)
{
	uint64_t next = node->due + node->period;
	bool caught_up = node->period == period && node->ids.due >= next + period &&
			 node->ids.position > node->position + node->ids.quantum;

	return caught_up && reading->signal < next + period ? next : node->ids.due;
}

static void begin_cycle(struct pipewire_nodes *nodes, struct pipewire_node *node,
			const struct graph_run_record *reading)
{
	const struct activation_ids *ids = &node->ids;
	uint64_t period = ids->rate_numerator == 1 ? frames_to_ns(ids->quantum, ids->rate) : 0;
	uint64_t now = reading->header.at, due = MIN(ids->due, now);
	uint64_t first = MIN(first_due(node, reading, period), now);
	struct live_member *member;
	struct run *run;

	if (ids->due == node->due || !period || !is_recent(due, now) ||
	    (ids->driver && ids->driver != ids->node))
		return;
	node->due = ids->due;
	node->period = period;
	node->position = ids->position;
	if (!node->cycles.graph) {
		node->cycles =
			(struct cycles){ books_add_graph(nodes->server->host->books,
							 SERVER_PIPEWIRE, nodes->server->pid),
					 nodes->turns, reaches_no_output, .context = nodes };
		if (!node->cycles.graph || !VEC_APPEND(&nodes->drivers, &node, 1))
			return;
	}
	member = pipewire_member_of(nodes, node, node);
	if (!member)
		return;
	node->cycles.graph->rate = ids->rate;
	node->cycles.graph->quantum = ids->quantum;
	node->cycles.is_freewheeling = ids->clock_flags & ACTIVATION_CLOCK_FREEWHEELS;
	node->cycles.skips_late_members = ids->driver;
	node->began_from = MAX(reading->start, due);
	node->began_by = now;
	node->run = cycles_begin(&node->cycles, member, first, node->began_from, period);
	run = cycles_find(&node->cycles, node->run);
	if (run) {
		run->end = now;
		run->tid = (int)reading->header.tid;
	}
}

static struct run *begin_run(struct pipewire_nodes *nodes, struct pipewire_node *node, uint64_t at)
{
	struct pipewire_node *waker = pipewire_find_waker(nodes, node, at);
	struct pipewire_node *driver = pipewire_find_driver(nodes, node, waker, at);
	struct live_member *member = driver ? pipewire_member_of(nodes, node, driver) : NULL;
	struct run_id cause = { 0 };

	node->is_in_run = node->was_asked_again = false;
	if (!member)
		return NULL;
	if (waker == driver) {
		cause = driver->run;
	} else if (waker && waker->driver == driver) {
		cause = waker->last_run;
		at = waker->seen.finish;
	}
	member->is_async = node->ids.flags & ACTIVATION_ASYNC;
	node->waker = waker ?: node->waker;
	node->driver = driver;
	node->run = cycles_signal(&driver->cycles, member, cause, at);
	node->is_in_run = cycles_find(&driver->cycles, node->run);
	return pipewire_run_of(node);
}

static void end_run(struct pipewire_node *node, struct run *run, uint64_t at)
{
	if (run)
		run->end = at;
	node->last_run = node->run;
	node->is_in_run = false;
}

/* It has finished, and the start that is stated is not that run's. */
static void infer_start(struct run *run, uint64_t finish)
{
	run->may_have_begun_earlier = true;
	run->start = finish;
}

/* After all that have ended, since any of them may have signalled it. */
static void begin_unended_run(struct pipewire_nodes *nodes, struct pipewire_node *node)
{
	struct run *run =
		node->unended.signal ? begin_run(nodes, node, node->unended.signal) : NULL;

	if (run)
		run->start = node->unended.awake;
	node->unended.signal = 0;
}

/* Gives the open run what the new times say of it. Returns true if the node has started again. */
static bool follow_open_run(struct pipewire_node *node)
{
	const struct activation_times *now = &node->times, *before = &node->seen;
	struct run *run = pipewire_run_of(node);
	bool has_woken = now->awake != before->awake;

	if (run && !run->start) {
		run->may_have_begun_earlier |= node->was_asked_again && !node->ids.driver;
		if (now->finish > run->signal && (!has_woken || now->awake > now->finish))
			infer_start(run, now->finish);
	}
	if (has_woken && run && !run->start) {
		run->start = now->awake;
	} else if (has_woken) {
		if (run)
			end_run(node, run,
				now->finish >= run->start ? MIN(now->finish, now->awake)
							  : now->awake);
		node->is_in_run = false;
		return true;
	}
	if (node->is_in_run && now->finish >= now->awake &&
	    (run ? run->start : now->finish != before->finish))
		end_run(node, run, now->finish);
	if (node->is_in_run)
		node->was_asked_again |= now->signal != before->signal && run;
	return false;
}

/* START is 0 if it is unknown. Returns false if the run has not ended, and so is left for later. */
static bool add_run(struct pipewire_nodes *nodes, struct pipewire_node *node, uint64_t signal,
		    uint64_t start)
{
	struct run *run;

	if (node->times.finish < (start ?: signal)) {
		node->unended = (struct activation_times){ .signal = signal, .awake = start };
		return false;
	}
	run = begin_run(nodes, node, signal);
	if (!run)
		return true;
	run->start = start;
	/* So it is for one that another node triggers, as in a loopback. */
	if (!start)
		infer_start(run, node->times.finish);
	end_run(node, run, node->times.finish);
	return true;
}

/* Between two readings a late node may have ended one run and begun or even ended the next. */
static void follow_node(struct pipewire_nodes *nodes, struct pipewire_node *node)
{
	struct activation_times *now = &node->times, before = node->seen;
	bool is_free;

	/* A daemon that passes a signal on stamps the node as awake, over its true start. */
	if (!node->ids.driver && now->signal - now->awake < ONE_STAMP_NS)
		now->awake = before.awake;
	if (follow_open_run(node))
		is_free = add_run(nodes, node,
				  now->signal > before.awake ? MIN(now->signal, now->awake)
							     : now->awake,
				  now->awake);
	else
		is_free = !node->is_in_run;
	if (is_free && now->signal > now->awake && now->signal != before.signal)
		add_run(nodes, node, now->signal, 0);
	node->seen = *now;
}

/* Whoever signals a node has been worked on before it. */
static int compare_ends(const void *first, const void *second)
{
	const struct pipewire_node *const *a = first, *const *b = second;
	const struct activation_times *one = &(*a)->times, *other = &(*b)->times;

	return COMPARE(one->finish != (*a)->seen.finish ? one->finish : UINT64_MAX,
		       other->finish != (*b)->seen.finish ? other->finish : UINT64_MAX);
}

void pipewire_runs_end_reading(struct pipewire_nodes *nodes, const struct graph_run_record *record)
{
	uint64_t now = record->header.at;

	VEC_EACH(node, &nodes->changed)
		begin_cycle(nodes, *node, record);
	VEC_SORT(&nodes->changed, compare_ends);
	VEC_EACH(each, &nodes->changed) {
		struct pipewire_node *node = *each;
		const struct activation_times *times = &node->times;
		uint64_t latest = MAX(times->signal, MAX(times->awake, times->finish));

		node->is_changed = false;
		if (node->has_left || !is_recent(latest, now + MILLISECOND))
			continue;
		nodes->made_sense = true;
		if (pipewire_drives_at(node, now)) {
			node->driver = NULL;
			node->is_in_run = false;
			node->seen = *times;
		} else {
			follow_node(nodes, node);
		}
	}
	VEC_EACH(node, &nodes->changed)
		begin_unended_run(nodes, *node);
	nodes->changed.count = 0;
	VEC_EACH(driver, &nodes->drivers)
		cycles_settle(&(*driver)->cycles, now);
}

/* A node that leaves in good order may have one signal unanswered, which is no xrun. */
void pipewire_runs_cut_off(struct pipewire_node *node, uint64_t at)
{
	struct run *run = node ? pipewire_run_of(node) : NULL;

	if (!run || !(run->start || node->was_asked_again) ||
	    at < run->signal + 3 * node->driver->period)
		return;
	run->start = run->start ?: run->signal;
	run->is_cut_off = true;
	end_run(node, run, at);
}

static void tend_run(struct pipewire_nodes *nodes, struct pipewire_node *node, uint64_t now)
{
	struct run *run = pipewire_run_of(node);

	/* A node that is paused just as it is signalled never starts, and is not asked again. */
	if (run && !run->start && !node->was_asked_again && now > run->signal + SECOND / 2) {
		run->member = NULL;
		node->is_in_run = false;
	}
	if (!node->is_in_run || run)
		return;
	/* Its run has been counted as it stood, and it still keeps the graph from finishing. */
	run = begin_run(nodes, node, MIN(now, node->driver->began_by));
	if (run)
		run->is_remainder = true;
	if (run && node->times.awake > node->times.finish)
		run->start = now;
}

void pipewire_runs_tick(struct pipewire_nodes *nodes, uint64_t now)
{
	VEC_EACH(node, &nodes->all)
		tend_run(nodes, *node, now);
	VEC_EACH(driver, &nodes->drivers)
		cycles_settle(&(*driver)->cycles, now);
}

/* What has happened since the last reading is unknown. */
void pipewire_runs_flush(struct pipewire_nodes *nodes)
{
	VEC_EACH(driver, &nodes->drivers)
		cycles_flush(&(*driver)->cycles, (*driver)->began_by);
	VEC_EACH(node, &nodes->all)
		(*node)->is_in_run = false;
}
