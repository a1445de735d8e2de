#include "diagnose/threads/activity.h"

#define ROUNDS_OF_A_RHYTHM 10
#define MODULES_TOLD 3
/* Far more than a trace records. The search among them is quadratic. */
#define MOST_SAMPLE_ROWS 512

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

struct module_samples {
	const char *module;
	double count;
	const struct code_samples *hottest; /* of its named functions; or NULL */
};

static struct module_samples samples_in(const struct thread_activity *thread, const char *module)
{
	struct module_samples found = { .module = module };

	VEC_EACH(code, &thread->samples) {
		if (code->module != module)
			continue;
		found.count += (double)code->count;
		if (code->function && (!found.hottest || code->count > found.hottest->count))
			found.hottest = code;
	}
	return found;
}

/* Fills BEST with the modules that have most samples, and returns the count of all samples. */
static double rank_modules(const struct thread_activity *thread,
			   struct module_samples best[MODULES_TOLD])
{
	double all = 0;

	if (thread->samples.count > MOST_SAMPLE_ROWS)
		return 0;
	VEC_EACH(code, &thread->samples) {
		struct module_samples module = samples_in(thread, code->module);

		all += (double)code->count;
		for (int i = 0; code->module && i < MODULES_TOLD && best[i].module != code->module;
		     i++) {
			struct module_samples displaced = best[i];

			if (module.count > displaced.count) {
				best[i] = module;
				module = displaced;
			}
		}
	}
	return all;
}

void blame_activity(struct problem *problem, const struct thread_activity *thread)
{
	struct module_samples best[MODULES_TOLD] = { 0 };
	struct thread_info who = thread_of_activity(thread);

	rank_modules(thread, best);
	blame_thread(problem, &who, NULL);
	problem->blame.module = best->module;
	/* A function with a sliver of a stripped module is not where the time goes. */
	if (best->hottest && (double)best->hottest->count * 4 >= best->count)
		problem->blame.function = best->hottest->function;
}

const char *samples_text(const struct inquiry *inquiry, const struct thread_activity *thread)
{
	struct module_samples best[MODULES_TOLD] = { 0 };
	double all = rank_modules(thread, best);
	struct long_text text = long_text("%s", "");

	for (int i = 0; i < MODULES_TOLD && best[i].count * 20 > all; i++) {
		long_text_add(&text, "%s%s in %.200s", i ? ", " : "",
			      share(best[i].count, all).text, best[i].module);
		if (best[i].hottest)
			long_text_add(&text, " (%s in %.200s)",
				      share((double)best[i].hottest->count, all).text,
				      best[i].hottest->function);
	}
	return *text.text ? texts_format(inquiry->texts, "%s", text.text) : NULL;
}
