#include "diagnose/threads/activity.h"

#define ROUNDS_OF_A_RHYTHM 10

const struct node *root_of_thread(const struct inquiry *inquiry, int tid)
{
	const struct thread_info **thread = table_find(&inquiry->threads, &tid, sizeof(tid));

	return thread ? snapshot_node(inquiry->snapshot, (*thread)->node) : NULL;
}

const struct node *stream_of_thread(const struct inquiry *inquiry, int tid)
{
	const struct node *root = root_of_thread(inquiry, tid);

	return root && root->deadline_ns && root->duration.count ? root : NULL;
}

bool is_beside_stream(const struct inquiry *inquiry, const struct thread_activity *thread)
{
	VEC_EACH(other, &inquiry->snapshot->threads)
		if (other->pid == thread->pid && other->tid != thread->tid &&
		    stream_of_thread(inquiry, other->tid))
			return true;
	return false;
}

bool has_trusted_clock(const struct node *stream)
{
	return stream && stream->period_source != PERIOD_INFERRED;
}

bool keeps_rhythm(const struct thread_activity *thread)
{
	return thread->steady_rounds >= ROUNDS_OF_A_RHYTHM &&
	       thread->steady_rounds >= thread->rounds / 2;
}

int usual_waker(const struct thread_activity *thread)
{
	return thread->rounds_by_waker > thread->rounds / 2 ? thread->waker : 0;
}

struct thread_info thread_of_activity(const struct thread_activity *thread)
{
	return (struct thread_info){ .pid = thread->pid,
				     .tid = thread->tid,
				     .priority = thread->priority,
				     .comm = thread->comm,
				     .policy = thread->policy,
				     .node = NO_NODE };
}

void blame_activity(struct problem *problem, const struct thread_activity *thread)
{
	struct thread_info who = thread_of_activity(thread);

	blame_thread(problem, &who, NULL);
	blame_sampled_code(problem, &thread->samples);
}
