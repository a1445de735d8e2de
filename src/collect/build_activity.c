#include "collect/build_activity.h"

#include "collect/code_samples.h"
#include "model/figures.h"

#define BUSY_SHARE 0.25
#define NOTICEABLE_SHARE 0.01
#define NOTICEABLE_ROUNDS 5

static int by_start(const void *left, const void *right)
{
	const struct thread_stall *a = left, *b = right;

	return COMPARE(a->start_ns, b->start_ns);
}

static double busy_share(const struct thread_log *log)
{
	return ratio(log->cpu_ns + log->ready_ns, log->ns);
}

static void add_samples(struct builder *builder, const struct thread_log *log,
			struct thread_activity *thread)
{
	bool has_trouble = busy_share(log) >= BUSY_SHARE || log->absence_count;
	uint64_t all = 0;

	VEC_EACH(leaf, &log->leaves)
		all += leaf->count;
	VEC_EACH(leaf, &log->leaves)
		add_code_samples(builder, &thread->samples, leaf->leaf, leaf->count,
				 has_trouble ? all : 0);
	sort_code_samples(&thread->samples);
}

static void add_stalls(struct builder *builder, const struct thread_log *log,
		       struct thread_activity *thread)
{
	thread->stall_count = log->absence_count;
	VEC_EACH(absence, &log->absences) {
		const struct thread_stall stall = {
			.start_ns = since_start(builder, absence->start),
			.duration_ns = absence->ns,
			.cpu_ns = absence->cpu_ns,
			.ready_ns = absence->ready_ns,
			.resumed_ns = since_start(builder, absence->resumed_at),
			.waker = (int)absence->waker,
			.requests = absence->requests,
			.requests_due = absence->requests_due,
		};

		builder->snapshot->out_of_memory |= !VEC_APPEND(&thread->stalls, &stall, 1);
	}
	VEC_SORT(&thread->stalls, by_start);
	VEC_EACH(chain, &log->chain)
		build_chain(builder, chain, &thread->stall_chain);
}

/* One that its producer wakes has caught up since. */
static void add_backlog(struct builder *builder, struct thread_activity *thread)
{
	VEC_EACH(backlog, &builder->recording->backlogs) {
		if (backlog->tid != thread->tid || thread->rounds_by_waker > thread->rounds / 10)
			continue;
		thread->backlogged = !backlog->may_take_all;
		thread->producer = backlog->producer;
		thread->wait_stack = builder_stack(builder, backlog->stack);
	}
}

static void add_thread(struct builder *builder, const struct thread_log *log)
{
	struct thread_activity *thread = NAMER_ADD(&builder->names, &builder->snapshot->activity);
	struct thread_info who = name_thread(&builder->names, &log->who);

	if (!thread)
		return;
	*thread = (struct thread_activity){
		.pid = who.pid,
		.tid = who.tid,
		.priority = who.priority,
		.comm = who.comm,
		.policy = who.policy,
		.run_ns = builder->snapshot->elapsed_ns,
		.observed_ns = log->ns,
		.cpu_ns = log->cpu_ns,
		.ready_ns = log->ready_ns,
		.saturated_ns = log->saturated_ns,
		.rounds = log->rounds,
		.steady_rounds = log->steady_rounds,
		.period_ns = log->steady_rounds ? log->steady_ns / log->steady_rounds : 0,
	};
	if (log->main_wait)
		thread->main_wait = name_syscall(&builder->names, log->main_wait - 1, DETAIL_NONE);
	for (size_t i = 0; i < ARRAY_LENGTH(log->wakers); i++) {
		if (log->wakers[i].wakes > thread->rounds_by_waker) {
			thread->waker = (int)log->wakers[i].tid;
			thread->rounds_by_waker = log->wakers[i].wakes;
		}
	}
	add_backlog(builder, thread);
	add_samples(builder, log, thread);
	add_stalls(builder, log, thread);
}

static struct wait_link link_of(struct builder *builder, pid_t pid,
				const struct process_thread *thread)
{
	return (struct wait_link){
		.thread = { pid, thread->tid, thread->priority,
			    snapshot_text(builder->snapshot, thread->comm),
			    snapshot_text(builder->snapshot, policy_name(thread->policy)),
			    .node = NO_NODE },
		.state = LINK_ASLEEP,
	};
}

static void add_hang(struct builder *builder, const struct hang *hang)
{
	struct thread_activity *thread = NAMER_ADD(&builder->names, &builder->snapshot->activity);
	const struct wait_link links[] = { link_of(builder, hang->pid, &hang->thread),
					   link_of(builder, hang->pid, &hang->holder) };
	const struct thread_info *who = &links->thread;

	if (!thread)
		return;
	*thread = (struct thread_activity){ who->pid,
					    who->tid,
					    who->priority,
					    who->comm,
					    who->policy,
					    .run_ns = builder->snapshot->elapsed_ns,
					    .observed_ns = builder->snapshot->elapsed_ns,
					    .hung = true };
	builder->snapshot->out_of_memory |=
		!VEC_APPEND(&thread->stall_chain, links, ARRAY_LENGTH(links));
}

void build_activity(struct builder *builder)
{
	const struct table *logs = &builder->recording->measured->activity.threads;

	VEC_EACH(hang, &builder->recording->hangs)
		if (!table_find(logs, &hang->thread.tid, sizeof(hang->thread.tid)))
			add_hang(builder, hang);
	TABLE_EACH(const struct thread_log, log, logs)
		if (log->who.known && (busy_share(log) >= NOTICEABLE_SHARE ||
				       log->rounds >= NOTICEABLE_ROUNDS || log->absence_count))
			add_thread(builder, log);
}
