#include "servers/thread_graph.h"

#include "base/clock.h"
#include "kernel/processes.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define PAUSE_NS SECOND /* a driver that may idle did so, if it was away for longer */
#define INTERVALS_TO_INFER 32

struct member_thread {
	struct live_member *member; /* NULL if the thread is none */
	struct run_id run, waker;
	uint64_t signalled_at;
	bool is_in_run, has_exited;
	bool is_stray; /* a signal or a request woke it, and no cycle */
};

static uint64_t period_of(const struct thread_graph *graph)
{
	if (graph->rate)
		return graph->quantum * SECOND / graph->rate;
	return graph->intervals < INTERVALS_TO_INFER ? 0 : graph->interval;
}

static bool open_graph(struct thread_graph *graph)
{
	const struct server *server = graph->server;
	struct live_graph *live = graph->cycles.graph;

	if (!live) {
		live = books_add_graph(server->host->books, server->source->kind, server->pid);
		graph->cycles.graph = live;
		graph->cycles.turns = &graph->turns;
		graph->driver = live ? books_add_member(live) : NULL;
		if (!graph->driver)
			return false;
		graph->driver->is_driver = true;
		snprintf(live->name, sizeof(live->name), "%s", graph->name);
		server_name_member(server, live, graph->driver, NULL, server->pid);
	}
	live->rate = graph->rate;
	live->quantum = graph->quantum;
	live->from_scheduler = !graph->rate;
	return graph->driver;
}

static void follow_interval(struct thread_graph *graph, uint64_t interval)
{
	uint64_t step = graph->interval / (graph->intervals < INTERVALS_TO_INFER ? 4 : 256) + 1;

	if (!graph->intervals++)
		graph->interval = interval;
	else if (interval > graph->interval)
		graph->interval += MIN(step, interval - graph->interval);
	else
		graph->interval -= MIN(step, graph->interval - interval);
}

static void begin_cycle(struct thread_graph *graph, uint64_t start)
{
	uint64_t period = period_of(graph), due = graph->last_start + period;
	bool was_away = start - graph->last_start >= PAUSE_NS;
	struct run *run;

	if (!was_away)
		follow_interval(graph, start - graph->last_start);
	/* A driver that waited for its members was not late by itself. */
	if (!graph->last_start || (was_away && graph->has_event_loop) ||
	    graph->driver_woken_at > due)
		due = start;
	graph->last_start = start;
	if (!period || !open_graph(graph))
		return;
	graph->driver_run = cycles_begin(&graph->cycles, graph->driver, due, start, period);
	run = cycles_find(&graph->cycles, graph->driver_run);
	if (run)
		run->tid = (int)graph->driver_tid;
	cycles_settle(&graph->cycles, start);
}

bool thread_graph_changes_driver(const struct thread_graph *graph,
				 const struct graph_run_record *record)
{
	return record->event == RUN_SIGNALLED && record->is_server && !record->wakes_server &&
	       record->header.tid != graph->driver_tid &&
	       (!graph->driver_tid || record->header.at > graph->last_start + PAUSE_NS / 4);
}

static struct member_thread *find_thread(const struct thread_graph *graph, uint32_t tid)
{
	return table_find(&graph->members, &tid, sizeof(tid));
}

bool thread_graph_has_client(const struct thread_graph *graph, const struct live_member *member)
{
	TABLE_EACH(const struct member_thread, thread, &graph->members)
		if (thread->member == member)
			return !thread->has_exited;
	return false;
}

/* A driver wakes each member once a cycle, also where no sleep of its own was seen between two. */
static bool wakes_again(const struct thread_graph *graph, const struct graph_run_record *record)
{
	const struct member_thread *woken = find_thread(graph, record->who.tid);

	return record->event == RUN_SIGNALLED && woken &&
	       woken->waker.cycle == graph->driver_run.cycle &&
	       record->header.at > graph->last_start + period_of(graph) / 2;
}

/* RECORD is of the driver. */
static bool is_relay(const struct thread_graph *graph, const struct graph_run_record *record)
{
	return graph->has_event_loop && record->signal <= graph->driver_woken_at &&
	       graph->driver_woken_at > graph->last_start;
}

static void follow_driver(struct thread_graph *graph, const struct graph_run_record *record)
{
	/* With no member to wake, only its own timer or device tells of a cycle. */
	bool begins = record->event == RUN_SIGNALLED ||
		      (record->event == RUN_ENDED && record->signal > graph->driver_woken_at &&
		       record->start > graph->last_start + period_of(graph) / 2);
	struct run *run;

	if (begins && !is_relay(graph, record) && record->start > graph->last_start)
		begin_cycle(graph, record->start);
	else if (wakes_again(graph, record))
		begin_cycle(graph, record->header.at);
	run = cycles_find(&graph->cycles, graph->driver_run);
	if (run && !run->end)
		run->end = record->header.at;
	if (record->event == RUN_EXITED)
		graph->driver_tid = 0;
}

static struct member_thread *add_thread(struct thread_graph *graph,
					const struct graph_run_record *record)
{
	struct member_thread *thread = table_get(&graph->members, &record->who.tid,
						 sizeof(record->who.tid), sizeof(*thread));
	pid_t pid = (pid_t)record->who.pid;
	char name[MEMBER_NAME_SIZE] = "";

	if (!thread ||
	    (graph->name_member && !graph->name_member(graph->server, pid, record->home, name)))
		return thread;
	thread->member = books_add_member(graph->cycles.graph);
	if (thread->member)
		server_name_member(graph->server, graph->cycles.graph, thread->member,
				   *name ? name : NULL, pid);
	return thread;
}

static struct run *begin_run(struct thread_graph *graph, struct member_thread *thread,
			     struct run_id waker, uint64_t at)
{
	struct run *run;

	thread->run = cycles_signal(&graph->cycles, thread->member, waker, at);
	thread->waker = waker;
	run = cycles_find(&graph->cycles, thread->run);
	thread->is_in_run = run;
	if (run)
		run->tid = *(const int *)table_key(thread);
	return run;
}

static void end_run(struct thread_graph *graph, const struct member_thread *thread, uint64_t start,
		    uint64_t end)
{
	struct run *run = cycles_find(&graph->cycles, thread->run);

	if (!run || run->end)
		return;
	run->start = run->start ?: MAX(start, run->signal);
	run->end = end;
}

/* A member's work is over when it wakes the next. One that is behind goes on without a sleep. */
static struct run_id pass_on(struct thread_graph *graph, struct member_thread *waker,
			     const struct member_thread *woken,
			     const struct graph_run_record *record)
{
	struct run *run = cycles_find(&graph->cycles, waker->run);

	if (run && run->end && woken && woken->waker.cycle == waker->run.cycle &&
	    woken->waker.index == waker->run.index) {
		uint64_t resumed = run->end;

		run = begin_run(graph, waker, (struct run_id){ 0 }, resumed);
		if (run)
			run->start = resumed;
	}
	end_run(graph, waker, record->start, record->header.at);
	return waker->run;
}

static void on_signal(struct thread_graph *graph, const struct graph_run_record *record)
{
	struct member_thread *waker = find_thread(graph, record->header.tid);
	struct member_thread *woken = find_thread(graph, record->who.tid);
	bool by_driver = record->is_server && record->header.tid == graph->driver_tid;
	bool by_member = record->start && waker && waker->member;
	struct run_id cause = by_driver ? graph->driver_run : (struct run_id){ 0 };

	if (by_member)
		cause = pass_on(graph, waker, woken, record);
	else if (by_driver && is_relay(graph, record))
		cause = graph->relayed;
	if (record->wakes_server) {
		if (by_member) {
			graph->driver_woken_at = record->header.at;
			graph->relayed = cause;
		}
		return;
	}
	if (!woken && (by_driver || by_member))
		woken = add_thread(graph, record);
	if (!woken || !woken->member)
		return;
	end_run(graph, woken, 0, record->header.at);
	woken->signalled_at = record->header.at;
	woken->is_stray = !by_driver && !by_member;
	begin_run(graph, woken, cause, record->header.at);
}

/*
 * A member that is signalled again while it works makes one more call without a sleep. If it wakes
 * nobody in between, that call is taken to be a usual one, and no longer than the first.
 */
static void split_off_next_call(struct thread_graph *graph, struct member_thread *thread,
				const struct graph_run_record *record)
{
	struct run *run = cycles_find(&graph->cycles, thread->run);
	const struct run *waker = cycles_find(&graph->cycles, thread->waker);
	uint64_t end = record->header.at, length = (end - record->start) / 2, since;
	struct run_id again;

	if (!run || run->end || !waker || !record->start || thread->has_exited)
		return;
	if (thread->member->runs)
		length = MIN(length, thread->member->usual_busy);
	since = MAX(record->start, waker->end);
	again = cycles_find_ended(&graph->cycles, waker->member, since, end - length);
	if (!again.cycle)
		again = cycles_find_ended(&graph->cycles, waker->member, since, end);
	waker = cycles_find(&graph->cycles, again);
	if (!waker || again.cycle == thread->run.cycle)
		return;
	length = MIN(length, end - waker->end);
	end_run(graph, thread, record->start, end - length);
	run = begin_run(graph, thread, again, waker->end);
	if (run)
		run->start = end - length;
}

static void on_end(struct thread_graph *graph, const struct graph_run_record *record)
{
	struct member_thread *thread = find_thread(graph, record->header.tid);
	struct run *run = thread ? cycles_find(&graph->cycles, thread->run) : NULL;

	if (!thread)
		return;
	thread->has_exited = record->event == RUN_EXITED;
	if (run && !run->end && (thread->is_stray || thread->has_exited) &&
	    record->header.at - run->signal < 2 * period_of(graph))
		run->member = NULL;
	split_off_next_call(graph, thread, record);
	end_run(graph, thread, record->start, record->header.at);
	thread->is_in_run = false;
}

void thread_graph_add(struct thread_graph *graph, const struct graph_run_record *record)
{
	if (thread_graph_changes_driver(graph, record)) {
		graph->driver_tid = record->header.tid;
		graph->last_start = 0;
	}
	if (record->event != RUN_SIGNALLED)
		turns_add(&graph->turns, record);
	if (record->is_server && record->header.tid == graph->driver_tid)
		follow_driver(graph, record);
	/* No member is known until the period is, and a relay must not be taken for a cycle. */
	if (graph->has_event_loop && record->wakes_server && record->start && !record->is_server)
		graph->driver_woken_at = record->header.at;
	if (!graph->driver)
		return;
	if (record->event == RUN_SIGNALLED)
		on_signal(graph, record);
	else if (!record->is_server)
		on_end(graph, record);
}

/* The older freezer takes a sleeper as it is, so all that shows is that it is woken no more. */
static bool has_just_frozen(const struct thread_graph *graph, const struct member_thread *thread,
			    uint64_t now)
{
	return thread->member && !thread->is_in_run && !thread->has_exited &&
	       graph->last_start > thread->signalled_at + period_of(graph) &&
	       now < thread->signalled_at + PAUSE_NS &&
	       kernel_read_stop(graph->server->host->kernel, thread->member->pid,
				*(const int *)table_key(thread)) == SAW_FREEZER;
}

/* Returns whether it is still needed. */
static bool tend_thread(struct thread_graph *graph, struct member_thread *thread, uint64_t now)
{
	struct run *run;

	if (has_just_frozen(graph, thread, now)) {
		thread->is_stray = false;
		begin_run(graph, thread, graph->driver_run, graph->last_start);
	}
	/* Its run has been counted as it stood, and it still keeps the graph from finishing. */
	if (thread->is_in_run && !cycles_find(&graph->cycles, thread->run)) {
		run = begin_run(graph, thread, (struct run_id){ 0 }, now);
		if (run) {
			run->start = now;
			run->is_remainder = true;
		}
	}
	if (!thread->has_exited ||
	    (thread->member && cycles_involve(&graph->cycles, thread->member)))
		return true;
	if (thread->member)
		books_member_left(graph->cycles.graph, thread->member);
	return false;
}

void thread_graph_tick(struct thread_graph *graph, uint64_t now)
{
	struct member_thread *next;

	cycles_settle(&graph->cycles, now);
	for (struct member_thread *thread = table_next(&graph->members, NULL); thread;
	     thread = next) {
		next = table_next(&graph->members, thread);
		if (!tend_thread(graph, thread, now))
			table_remove(&graph->members, thread);
	}
}

void thread_graph_flush(struct thread_graph *graph, uint64_t now)
{
	cycles_flush(&graph->cycles, now);
	graph->last_start = 0;
	TABLE_EACH(struct member_thread, thread, &graph->members)
		thread->is_in_run = false;
}

void thread_graph_close(struct thread_graph *graph)
{
	cycles_flush(&graph->cycles, graph->last_start);
	cycles_free(&graph->cycles);
	table_free(&graph->members);
	if (graph->cycles.graph)
		books_end_graph(graph->cycles.graph);
}
