#include "diagnose/pipelines/stages.h"

#include "diagnose/incidents/throttling.h"
#include "diagnose/pipelines/rivals.h"
#include "diagnose/purpose.h"
#include "diagnose/threads/activity.h"

#include <string.h>
#include <sys/param.h>

#define NOTABLE_SHARE 0.2 /* of a thread's time, or of a frame's */

struct problem stage_problem(const struct inquiry *inquiry, const struct pipeline *pipeline,
			     const struct pipeline_stage *stage)
{
	struct problem problem = { .pipeline = pipeline, .blame.pid = pipeline->pid };

	if (stage) {
		const struct thread_info **thread =
			table_find(&inquiry->threads, &stage->tid, sizeof(stage->tid));

		problem.blame.name = stage->name;
		problem.blame.tid = stage->tid;
		problem.blame.comm = thread ? (*thread)->comm : NULL;
	}
	evidence_text(&problem, "live", pipeline->live);
	evidence_text(&problem, "rate",
		      texts_format(inquiry->texts, "%s", figure(pipeline_rate(pipeline)).text));
	evidence_number(&problem, "frame_ns", pipeline->frame_ns);
	if (pipeline->kind == PIPELINE_OBS) {
		evidence_number(&problem, "lagged", pipeline_lagged(pipeline));
		evidence_number(&problem, "skipped", pipeline_skipped(pipeline));
	} else {
		evidence_number(&problem, "late", pipeline_late(pipeline));
	}
	evidence_number(&problem, "dropped", pipeline_dropped(pipeline));
	return problem;
}

const char *advice_on_stage(const struct pipeline *pipeline)
{
	if (pipeline->media == MEDIA_VIDEO)
		return "Give it simpler settings, such as an encoder's faster preset, or more "
		       "threads; or lower the resolution or the frame rate.";
	return "Give it less to do, or a thread of its own behind a queue.";
}

const char *advice_on_output(const struct pipeline_stage *stage)
{
	return stage && stage->requests ? "Make the thread that pulls from it do less for each "
					  "sample, or lower the rate."
					: ADVICE_ON_OUTPUT;
}

const struct finding *longest_wait_of(const struct cbt_snapshot *snapshot,
				      const struct pipeline_stage *stage)
{
	const struct finding *longest = NULL;

	VEC_EACH(finding, &snapshot->findings)
		if (finding->node == stage->node && finding->kind == FINDING_SYSCALL &&
		    finding->blocked_ns > (longest ? longest->blocked_ns : 0))
			longest = finding;
	return longest;
}

bool waits_by_choice(const struct cbt_snapshot *snapshot, const struct pipeline_stage *source)
{
	const struct finding *wait = longest_wait_of(snapshot, source);

	return wait && source->role == STAGE_READS &&
	       call_wait(&(struct call){ .detail = finding_text(wait).text }) == WAIT_SLEEP;
}

static const struct thread_activity *activity_of(const struct cbt_snapshot *snapshot,
						 const struct pipeline *pipeline, int tid)
{
	VEC_EACH(thread, &snapshot->activity)
		if (thread->tid == tid && thread->run_ns == pipeline->run_ns)
			return thread;
	return NULL;
}

/* The busiest thread of its process that runs no stage itself; NULL if none does much. */
static const struct thread_activity *busiest_worker(const struct inquiry *inquiry,
						    const struct pipeline *pipeline,
						    const struct pipeline_stage *waiter)
{
	const struct thread_activity *busiest = NULL;
	uint64_t notable = MIN(pipeline->observed_ns / 20, waiter->blocked_ns / 4);

	VEC_EACH(thread, &inquiry->snapshot->activity)
		if (thread->pid == pipeline->pid && thread->run_ns == pipeline->run_ns &&
		    !root_of_thread(inquiry, thread->tid) &&
		    thread->cpu_ns > (busiest ? busiest->cpu_ns : notable))
			busiest = thread;
	return busiest;
}

/* A library's own lock is held by whoever computes in that library. */
static bool works_in(const struct thread_activity *worker, const struct stack_frame *frame)
{
	return frame && worker->samples.count &&
	       !text_compare(worker->samples.items[0].module, frame->module);
}

static void tell_computing(struct problem *problem, struct long_text *text,
			   const struct pipeline_stage *stage, double of_its_time)
{
	blame_sampled_code(problem, &stage->samples);
	if (problem->blame.module)
		long_text_add(text, ", %s of it in %.200s",
			      share(top_module_share(&stage->samples) * of_its_time, 1).text,
			      problem->blame.module);
	else
		long_text_add(text, ", computing");
}

/* False if its own process kept THREAD from its core, as is assumed of a codec's many workers. */
static bool tell_who_has_core(struct problem *problem, struct long_text *text,
			      const struct inquiry *inquiry, const struct pipeline_stage *stage,
			      const struct thread_activity *thread, struct long_text words)
{
	struct rivals rivals = rivals_of_stage(inquiry->snapshot, problem->pipeline, stage);
	struct stall stall = { inquiry->snapshot, .name = stage->name, .texts = inquiry->texts };
	struct problem held = *problem;

	held.kind = "no_realtime";
	held.advice = ADVICE_ON_RIVALS;
	if (thread && explain_held_process(&held, &stall, thread))
		long_text_add(&words, ". %.*s", (int)strlen(held.summary) - 1, held.summary);
	else if (rivals.own > rivals.foreign ||
		 (!rivals.foreign && thread && thread->tid != stage->tid))
		return false;
	else if (rivals.name)
		long_text_add(&words, ", most often behind %.100s", rivals.name);
	*problem = held;
	long_text_add(text, "%s", words.text);
	return true;
}

static bool tell_workers_lack_of_core(struct problem *problem, struct long_text *text,
				      const struct inquiry *inquiry,
				      const struct pipeline_stage *stage,
				      const struct thread_activity *worker)
{
	uint64_t wanted = worker->cpu_ns + worker->ready_ns;

	return worker->ready_ns > worker->cpu_ns / 2 &&
	       ratio(worker->cpu_ns, wanted) * (double)stage_frame_cost(problem->pipeline, stage) <
		       (double)problem->pipeline->frame_ns &&
	       process_would_fit(inquiry->snapshot, problem->pipeline) &&
	       tell_who_has_core(
		       problem, text, inquiry, stage, worker,
		       long_text(", as its threads wait for a core %s of their working time",
				 share(worker->ready_ns, wanted).text));
}

static void tell_wait(struct problem *problem, struct long_text *text,
		      const struct inquiry *inquiry, const struct pipeline_stage *stage)
{
	const struct finding *wait = longest_wait_of(inquiry->snapshot, stage);
	const char *name =
		wait ? texts_format(inquiry->texts, "%s", finding_text(wait).text) : NULL;
	const struct stack *stack = wait ? wait->stack : NULL;
	const struct thread_activity *worker = busiest_worker(inquiry, problem->pipeline, stage);
	enum wait_kind kind = call_wait(&(struct call){ .detail = name, .stack = stack });
	struct short_text part = share(stage->blocked_ns, stage->own_ns);
	const struct stack_frame *caller = stack_caller(stack);

	evidence_text(problem, "waits_in", name);
	if (worker && stage->role != STAGE_WRITES &&
	    (kind == WAIT_FOR_THREAD || !wait || (kind == WAIT_LOCK && works_in(worker, caller)))) {
		if (tell_workers_lack_of_core(problem, text, inquiry, stage, worker))
			return;
		blame_sampled_code(problem, &worker->samples);
		long_text_add(text, ", %s of it waiting for threads that compute%s%.200s",
			      part.text, problem->blame.module ? " in " : "",
			      problem->blame.module ?: "");
		return;
	}
	problem->blame.module = caller ? caller->module : NULL;
	problem->blame.function = caller ? caller->function : NULL;
	if (stage->role == STAGE_WRITES && kind != WAIT_SLEEP && kind != WAIT_LOCK) {
		problem->kind = "waiting";
		problem->advice = advice_on_output(stage);
		long_text_add(text, ", %s of it %s", part.text,
			      stage->requests ? "waiting for the program to take it"
					      : "blocked in writing");
	} else {
		problem->advice = "Move the wait to another thread, or overlap it with the work.";
		long_text_add(text, ", %s of it asleep", part.text);
	}
	if (name)
		long_text_add(text, " (%.100s%s)", name, caller_text(", under ", stack).text);
	long_text_add(text, " and not computing");
}

static void tell_lack_of_core(struct problem *problem, struct long_text *text,
			      const struct inquiry *inquiry, const struct pipeline_stage *stage,
			      uint64_t ready_ns)
{
	struct short_text part = share(ready_ns, stage->own_ns);

	if (tell_who_has_core(problem, text, inquiry, stage,
			      activity_of(inquiry->snapshot, problem->pipeline, stage->tid),
			      long_text(", %s of it waiting for a core", part.text)))
		return;
	tell_computing(problem, text, stage, ratio(stage->cpu_ns, stage->own_ns));
	long_text_add(text, ", with %s waiting behind its process's other threads", part.text);
}

struct problem explain_stage_cost(const struct inquiry *inquiry, const struct pipeline *pipeline,
				  const struct pipeline_stage *stage)
{
	struct problem problem = stage_problem(inquiry, pipeline, stage);
	uint64_t cost = stage_frame_cost(pipeline, stage);
	uint64_t ready = stage->own_ns - MIN(stage->own_ns, stage->cpu_ns + stage->blocked_ns);
	double busy = stage_thread_share(pipeline, stage);
	double others = ratio(busy, stage_share(pipeline, stage)) - 1;
	/* A free core would not help a stage whose work does not fit either. */
	bool lacks_core = busy > NOTABLE_SHARE &&
			  ready > MAX(stage->cpu_ns / 4, stage->blocked_ns) &&
			  ratio(stage->cpu_ns, stage->own_ns) * (double)cost * (1 + others) <
				  (double)pipeline->frame_ns;
	struct long_text text = long_text("%.200s needs %s for a %s", stage->name,
					  text_time(cost).text, pipeline_noun(pipeline));

	if (pipeline->frame_ns)
		long_text_add(&text, " of %s", text_time(pipeline->frame_ns).text);
	problem.kind = "overload";
	problem.advice = advice_on_stage(pipeline);
	evidence_number(&problem, "needs_ns", cost);
	if (stage->blocked_ns > MAX(stage->cpu_ns, ready))
		tell_wait(&problem, &text, inquiry, stage);
	else if (lacks_core)
		tell_lack_of_core(&problem, &text, inquiry, stage, ready);
	else
		tell_computing(&problem, &text, stage, ratio(stage->cpu_ns, stage->own_ns));
	if (others * (double)cost > NOTABLE_SHARE * (double)(pipeline->frame_ns ?: cost))
		long_text_add(&text, ". The other stages on its thread add %s",
			      text_time((uint64_t)MIN(others * (double)cost, TIME_MAX)).text);
	problem.summary = texts_format(inquiry->texts, "%s.", text.text);
	return problem;
}
