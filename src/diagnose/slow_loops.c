#include "diagnose/slow_loops.h"

#include "base/clock.h"
#include "diagnose/threads/activity.h"

#include <sys/param.h>

#define ENOUGH_CYCLES 20
/* A period is often given in round figures, such as 5 ms for 5.33. */
#define TOO_SLOW 1.08
/* A longer interval is a gap, which is counted by itself unless packets set the pace. */
#define GAP 1.5

static bool is_slow(const struct node *root)
{
	double usual = ratio(hist_percentile(&root->interval, 50), root->period_ns);
	double mean = ratio(ratio(root->interval.sum, root->interval.count), root->period_ns);

	return root->kind == NODE_CYCLE && root->period_source == PERIOD_GIVEN &&
	       !root->serves_network && root->interval.count >= ENOUGH_CYCLES &&
	       root->late + root->gaps < root->interval.count / 2 && usual > TOO_SLOW &&
	       usual < GAP && mean > TOO_SLOW;
}

static struct problem explain_slow_loop(const struct inquiry *inquiry, const struct node *root,
					const struct thread_activity *thread)
{
	uint64_t round = root->interval.sum / root->interval.count;
	uint64_t work = MIN(hist_percentile(&root->duration, 50), round);

	return (struct problem){
		.kind = "overload",
		.count = root->interval.sum / root->period_ns - root->interval.count,
		.blame = { .name = root->name,
			   .pid = thread->pid,
			   .tid = thread->tid,
			   .comm = thread->comm },
		.thread = thread,
		.summary = texts_format(
			inquiry->texts,
			"%.200s does %s of %s rounds a second: it works for %s, and then waits %s.",
			node_text(inquiry->snapshot, root).text, figure(ratio(SECOND, round)).text,
			figure(ratio(SECOND, root->period_ns)).text, text_time(work).text,
			text_time(round - work).text),
		.advice = "If it sleeps, let it sleep until the next round is due, and not for a "
			  "fixed time. Otherwise look at what wakes it, and at --period.",
	};
}

void find_slow_loops(const struct inquiry *inquiry, problem_list *problems)
{
	CHILD_EACH(root, inquiry->snapshot, NO_NODE) {
		if (!is_slow(root))
			continue;
		VEC_EACH(thread, &inquiry->snapshot->activity) {
			struct problem problem;

			if (root_of_thread(inquiry, thread->tid) != root)
				continue;
			problem = explain_slow_loop(inquiry, root, thread);
			problem_append(problems, &problem, inquiry->texts);
			break;
		}
	}
}
