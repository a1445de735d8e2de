#include "diagnose/threads/feeders.h"

#include "base/clock.h"
#include "diagnose/chain/links.h"
#include "diagnose/threads/activity.h"

#include <string.h>

/* The depth of a program's own buffer cannot be read. */
#define ROUNDS_OF_A_SHALLOW_BUFFER 2
#define ROUNDS_OF_A_BUFFER 4
#define RISKY_STALL_NS (30 * MILLISECOND)
#define DRAINING_STALL_NS (50 * MILLISECOND)
/* Asleep for longer, it has more likely been paused. */
#define PAUSE_NS (2 * SECOND)
/* With less work in a round, waking up is too large a part of it. */
#define COUNTABLE_WORK_NS 60000

struct stalls {
	const struct thread_stall *worst;
	uint64_t count, draining;
	bool stopped_asking;
};

/* One glitch is one problem: a stall that reached a call is explained with that call. */
static bool reached_a_call(const struct cbt_snapshot *snapshot, const struct thread_stall *stall)
{
	int64_t end = stall->start_ns + (int64_t)stall->duration_ns;

	VEC_EACH(call, &snapshot->late_calls)
		if (call->duration_ns > stall->duration_ns / 4 && call->start_ns < end &&
		    call->start_ns + (int64_t)call->duration_ns > stall->start_ns)
			return true;
	return false;
}

/* A callback that asks for each block that it takes falls silent once there is none. */
static bool stopped_asking(const struct thread_stall *stall)
{
	/* One request alone may only be a flag. */
	return stall->requests > 1 && stall->requests + 2 <= stall->requests_due;
}

/* After a dry spell, less is to be made up for than was missed: only what the buffer holds. */
static bool made_up_for(const struct thread_activity *thread, const struct thread_stall *stall)
{
	double work = (double)thread->cpu_ns, rounds = (double)thread->rounds, missed;

	VEC_EACH(each, &thread->stalls) {
		work -= (double)each->cpu_ns;
		rounds--;
	}
	if (rounds < 1 || work / rounds < COUNTABLE_WORK_NS)
		return false;
	missed = work / rounds * ratio(stall->duration_ns, thread->period_ns);
	return (double)stall->cpu_ns > 0.75 * missed && (double)stall->cpu_ns < 1.5 * missed;
}

static bool drains_buffer(const struct thread_activity *thread, const struct thread_stall *stall)
{
	return stall->duration_ns < stall->cpu_ns + stall->ready_ns + PAUSE_NS &&
	       (stopped_asking(stall) ||
		(stall->duration_ns >= DRAINING_STALL_NS &&
		 stall->duration_ns / ROUNDS_OF_A_BUFFER >= thread->period_ns &&
		 !made_up_for(thread, stall)));
}

/* As a recorder does, which takes audio from the callback. */
static bool writes_each_round(const struct inquiry *inquiry, const struct thread_activity *thread)
{
	const struct node *root = root_of_thread(inquiry, thread->tid);
	uint64_t writes = 0;

	VEC_EACH(finding, &inquiry->snapshot->findings)
		if (root && finding->node == root->id && finding->kind == FINDING_SYSCALL &&
		    (strstr(finding->name, "write") || strstr(finding->name, "send")) &&
		    (!text_compare(finding->detail, "file") ||
		     !text_compare(finding->detail, "socket")))
			writes += finding->count;
	return writes > thread->rounds / 2;
}

static struct stalls find_stalls(const struct inquiry *inquiry,
				 const struct thread_activity *thread, bool is_linked)
{
	uint64_t rounds = is_linked ? ROUNDS_OF_A_SHALLOW_BUFFER : ROUNDS_OF_A_BUFFER;
	struct stalls found = { 0 };

	VEC_EACH(stall, &thread->stalls) {
		if (stall->duration_ns < RISKY_STALL_NS ||
		    stall->duration_ns / rounds < thread->period_ns ||
		    reached_a_call(inquiry->snapshot, stall))
			continue;
		found.count++;
		found.draining += drains_buffer(thread, stall);
		found.stopped_asking |= stopped_asking(stall);
		if (!found.worst || stall->duration_ns > found.worst->duration_ns)
			found.worst = stall;
	}
	return found;
}

/* A priority would not help one whose own work and waits would have drained the buffer too. */
static bool lacked_core(const struct thread_stall *stall)
{
	return stall->ready_ns > stall->duration_ns / 2 &&
	       (stall->duration_ns < stall->ready_ns + DRAINING_STALL_NS ||
		stall->ready_ns > stall->duration_ns / 10 * 9);
}

static bool was_followed(const struct thread_activity *thread, const struct thread_stall *stall)
{
	VEC_EACH(other, &thread->stalls)
		if (other->duration_ns > stall->duration_ns)
			return false;
	return thread->stall_chain.count && thread->stall_chain.items->state == LINK_ASLEEP;
}

static const char *tell_wait(struct problem *problem, const struct inquiry *inquiry,
			     const struct thread_activity *thread)
{
	const struct wait_link *own = thread->stall_chain.items;
	struct call wait = chain_as_call(&thread->stall_chain);
	struct long_text text =
		long_text("blocked%s%.100s%s", own->detail ? " in " : "", own->detail ?: "",
			  caller_text(", under ", own->stack).text);
	size_t end;

	wait.detail = own->detail;
	wait.stack = own->stack;
	end = chain_end(&wait);
	blame_thread(problem, &own->thread, own->stack);
	evidence_text(problem, "detail", own->detail);
	if (end) {
		evidence_text(problem, "waited_for", own[end].thread.comm);
		long_text_add(&text, ", behind %.300s, which %s",
			      thread_text(inquiry->snapshot, &own[end].thread).text,
			      link_deed(inquiry->snapshot, &wait, end).text);
	}
	return texts_format(inquiry->texts, "%s", text.text);
}

/* Returns what the thread did in STALL, as a clause. */
static const char *tell_cause(struct problem *problem, const struct inquiry *inquiry,
			      const struct thread_activity *thread,
			      const struct thread_stall *stall)
{
	struct thread_info who = thread_of_activity(thread);
	const char *samples = samples_text(inquiry->texts, &thread->samples);

	blame_thread(problem, &who, NULL);
	if (lacked_core(stall)) {
		problem->advice =
			"Raise its priority, or make the buffer longer than such a stall.";
		return "waiting for a core";
	}
	if (2 * stall->cpu_ns + stall->ready_ns <= stall->duration_ns) {
		problem->advice = "Move what blocks to another thread, or make the buffer longer "
				  "than such a stall.";
		return was_followed(thread, stall) ? tell_wait(problem, inquiry, thread)
						   : "blocked";
	}
	blame_activity(problem, thread);
	evidence_text(problem, "samples", samples);
	problem->advice = "Move the long work to another thread, or make the buffer longer than "
			  "such a stall.";
	return samples ? texts_format(inquiry->texts, "computing (its time goes %s)", samples)
		       : "computing";
}

enum gravity explain_feeder(struct problem *problem, const struct inquiry *inquiry,
			    const struct thread_activity *thread)
{
	struct thread_info who = thread_of_activity(thread);
	const struct node *stream = stream_of_thread(inquiry, usual_waker(thread));
	struct stalls stalls = { 0 };
	struct long_text text;
	bool records, drains;

	if (keeps_rhythm(thread) && is_beside_stream(inquiry, thread))
		stalls = find_stalls(inquiry, thread, stream);
	if (!stalls.worst)
		return GRAVITY_NONE;
	/* Any busy machine keeps a user interface waiting. */
	if (!stream && lacked_core(stalls.worst) && name_purpose(thread->comm) == PURPOSE_HELPER)
		return GRAVITY_NONE;
	records = stream && writes_each_round(inquiry, thread);
	drains = stream && !records && stalls.draining;
	text = long_text("%.100s, which %s%.300s every %s, stalled %s, for up to %s, %s.",
			 thread->comm, stream ? "is woken by " : "runs",
			 stream ? node_text(inquiry->snapshot, stream).text : "",
			 text_time(thread->period_ns).text,
			 stalls.count == 1 ? "once" : counted(stalls.count, "time").text,
			 text_time(stalls.worst->duration_ns).text,
			 tell_cause(problem, inquiry, thread, stalls.worst));
	if (!stream)
		long_text_add(&text, " If it feeds the audio, the buffer may have run dry.");
	else if (records)
		long_text_add(&text, " If it writes the audio out, any shorter buffer overflowed.");
	else if (stalls.stopped_asking)
		long_text_add(
			&text,
			" The callback stopped asking for more, as when its buffer is empty.");
	else
		long_text_add(&text, " If it feeds the audio, any shorter buffer ran dry.");
	problem->kind = drains && lacked_core(stalls.worst) && !has_real_time_policy(&who)
				? "no_realtime"
				: "starved";
	problem->summary = texts_format(inquiry->texts, "%s", text.text);
	problem->count = stalls.draining;
	evidence_number(problem, "stalls", stalls.count);
	evidence_number(problem, "worst_ns", stalls.worst->duration_ns);
	evidence_number(problem, "period_ns", thread->period_ns);
	return drains ? GRAVITY_PROBLEM : GRAVITY_RISK;
}
