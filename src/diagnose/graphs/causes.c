#include "diagnose/graphs/causes.h"

#include "base/clock.h"
#include "diagnose/chain/links.h"
#include "diagnose/explain.h"
#include "diagnose/incidents/delay.h"
#include "diagnose/incidents/signals.h"
#include "diagnose/memory.h"
#include "diagnose/stuck.h"

#include <string.h>

#define LARGEST_QUANTUM 65536
#define MOST_SHARES 6
#define SAMPLE_NS 5100000 /* unless --sample set another rate */

struct long_text member_text(const char *name, int pid)
{
	return pid ? long_text("%.200s (pid %d)", name, pid) : long_text("%.200s", name);
}

static const struct graph *graph_of(const struct stall *stall, const struct glitch *glitch)
{
	return &stall->snapshot->graphs.items[glitch->graph];
}

/* No buffer need hold a cycle that nobody hears. The worst glitches are always kept. */
static uint64_t longest_cycle(const struct stall *stall, const struct glitch *glitch)
{
	uint64_t longest = 0;

	if (!glitch->heard || !graph_of(stall, glitch)->unheard)
		return graph_of(stall, glitch)->duration.max;
	VEC_EACH(other, &stall->snapshot->glitches)
		if (other->graph == glitch->graph && other->heard)
			longest = MAX(longest, other->period_ns + other->over_ns);
	return longest;
}

/* The least power of two whose period would have held such a cycle; 0 for unknown. */
static uint64_t surviving_quantum(const struct graph *graph, uint64_t cycle_ns)
{
	double frames = (double)cycle_ns * (double)graph->rate / 1e9;

	/* Such a cycle was counted as it stood, and may have been many. */
	if (cycle_ns >= SECOND)
		return 0;
	for (uint64_t quantum = 16; graph->rate && quantum <= LARGEST_QUANTUM; quantum *= 2)
		if ((double)quantum >= frames)
			return quantum;
	return 0;
}

static void advise_quantum(struct problem *problem, const struct stall *stall,
			   const struct glitch *glitch, const char *otherwise)
{
	uint64_t quantum = surviving_quantum(graph_of(stall, glitch), longest_cycle(stall, glitch));

	if (quantum && quantum <= graph_of(stall, glitch)->quantum &&
	    glitch->period_ns < graph_period(graph_of(stall, glitch))) {
		problem->advice = "Keep the present buffer size. That happened with a smaller one, "
				  "and this one would have held the longest cycle.";
		return;
	}
	if (quantum <= graph_of(stall, glitch)->quantum) {
		problem->advice =
			texts_format(stall->texts, "%s, or use a larger buffer.", otherwise);
		return;
	}
	evidence_number(problem, "smallest_quantum", quantum);
	problem->advice =
		texts_format(stall->texts,
			     "%s, or use a larger buffer: %" PRIu64
			     " frames would have held the longest cycle, if its work does not "
			     "grow with the buffer.",
			     otherwise, quantum);
}

static void blame_step(struct problem *problem, const struct stall *stall,
		       const struct glitch_step *step, const struct wait_link *link)
{
	const struct process_info *process = snapshot_process(stall->snapshot, step->pid);

	if (link)
		blame_thread(problem, &link->thread, link->stack);
	else
		problem->blame =
			(struct blame){ .tid = step->tid, .comm = process ? process->comm : NULL };
	problem->blame.name = step->name;
	problem->blame.pid = step->pid;
}

static struct call call_of_step(const struct glitch_step *step)
{
	return (struct call){ .node = NO_NODE,
			      .tid = step->tid,
			      .start_ns = step->start_ns,
			      .duration_ns = step->wait_ns + step->busy_ns };
}

/* For how long STEP worked while one on the critical path was waiting to. */
static uint64_t time_in_the_way(const struct glitch *glitch, const struct glitch_step *step)
{
	uint64_t sum = 0;

	VEC_EACH(waiter, &glitch->path) {
		int64_t from = MAX(waiter->start_ns, step->start_ns + (int64_t)step->wait_ns);
		int64_t to = MIN(waiter->start_ns + (int64_t)waiter->wait_ns, step_end(step));

		sum += waiter->critical && !step->critical && to > from ? to - from : 0;
	}
	return sum;
}

static const struct glitch_step *find_largest(const struct glitch *glitch, bool of_all)
{
	const struct glitch_step *largest = NULL;

	VEC_EACH(step, &glitch->path)
		if ((of_all || step->critical) && (!largest || step->busy_ns > largest->busy_ns))
			largest = step;
	return largest;
}

static struct long_text list_shares(const struct glitch *glitch, bool of_all)
{
	uint64_t least = find_largest(glitch, of_all)->busy_ns / 8;
	struct long_text shares = long_text("%s", "");
	size_t listed = 0;

	VEC_EACH(step, &glitch->path)
		if ((of_all || step->critical) && step->busy_ns >= least && listed++ < MOST_SHARES)
			long_text_add(&shares, "%s%.60s %s", listed > 1 ? ", " : "", step->name,
				      share(step->busy_ns, glitch->period_ns).text);
	if (listed > MOST_SHARES)
		long_text_add(&shares, " and more");
	return shares;
}

static void explain_sum(struct problem *problem, const struct stall *stall,
			const struct glitch *glitch)
{
	uint64_t work = 0, waits = 0, rivalry = 0;
	const struct glitch_step *largest;
	struct long_text shares;
	bool share_cores;

	VEC_EACH(step, &glitch->path) {
		work += step->critical ? step->busy_ns : 0;
		waits += step->critical ? step->wait_ns : 0;
		rivalry += time_in_the_way(glitch, step);
	}
	share_cores = rivalry > MAX(waits / 2, glitch->period_ns / 10);
	/* Without most of the period in work, it was the delays between the members that added up.
	 */
	if (!work || (work < waits && !share_cores) || work + waits < glitch->period_ns / 2) {
		problem->advice = "Look at what else runs on the audio cores, and in a virtual "
				  "machine at the host.";
		problem_is(problem, stall, UNEXPLAINED,
			   "No member was unusual: they worked for %s, and waited %s to be run.",
			   text_time(work).text, text_time(waits).text);
		return;
	}
	largest = find_largest(glitch, share_cores);
	blame_step(problem, stall, largest, NULL);
	if (!share_cores && largest->busy_ns > glitch->period_ns) {
		advise_quantum(problem, stall, glitch, "Make it do less in one cycle");
		problem_is(problem, stall, "overload",
			   "%s took %s of a period of %s, and usually %s.",
			   member_text(largest->name, largest->pid).text,
			   text_time(largest->busy_ns).text, text_time(glitch->period_ns).text,
			   text_time(largest->usual_busy_ns).text);
		return;
	}
	shares = list_shares(glitch, share_cores);
	evidence_number(problem, "work_ns", work);
	evidence_text(problem, "shares", texts_format(stall->texts, "%s", shares.text));
	advise_quantum(problem, stall, glitch,
		       share_cores ? "Give the clients more cores, make the largest do less"
				   : "Put fewer clients in series, make the largest do less");
	problem_is(problem, stall, "chain",
		   "No member is unusual, but %s they took %s of a period of %s. Their "
		   "shares of the period: %s.",
		   share_cores ? "by turns on one core" : "in series", text_time(work + waits).text,
		   text_time(glitch->period_ns).text, shares.text);
}

/* A real-time member waited for the core on which another did its usual work. */
static bool waited_its_turn(const struct glitch *glitch)
{
	const struct wait_link *own = glitch->chain.items;

	if (glitch->chain.count < 2 || own->state != LINK_READY || glitch_is_drivers(glitch) ||
	    !has_real_time_policy(&own->thread))
		return false;
	VEC_EACH(step, &glitch->path)
		if (step->tid && step->tid == own[1].thread.tid)
			return !worked_too_long(step->busy_ns, step->usual_busy_ns,
						glitch->period_ns);
	return false;
}

/* A core looks idle, too, while a limit keeps a thread from it. */
static bool was_throttled(const struct stall *stall, const struct glitch *glitch)
{
	const struct glitch_step *step = glitch_culprit(glitch);
	const struct call call = call_of_step(step);

	return 2 * call_delay(stall->snapshot, &call, INCIDENT_CPU_QUOTA, INCIDENT_DEADLINE_RUNTIME)
			       .ns >
	       glitch->chain.items->ns[LINK_READY];
}

static bool explain_the_machine(struct problem *problem, const struct stall *stall,
				const struct glitch *glitch)
{
	const struct wait_link *own = glitch->chain.items;
	bool timer_was_late =
		own && glitch_is_drivers(glitch) && own->state == LINK_ASLEEP && own->woken_by;
	bool core_was_idle =
		own && glitch->chain.count > 1 && own->state == LINK_READY &&
		call_culprit(&(struct call){ .has_culprit = true, .culprit = own[1].thread }) ==
			CULPRIT_IDLE_CORE &&
		!was_throttled(stall, glitch);

	if (was_stolen_from(glitch, glitch_culprit(glitch))) {
		problem->advice =
			"This is a virtual machine, and its host is busy: give it cores of "
			"its own, or run on real hardware.";
		evidence_number(problem, "stolen_ns", glitch->stolen_ns);
		return problem_is(problem, stall, "steal",
				  "%s lost %s while the hypervisor had taken its core away.",
				  stall->name, text_time(glitch->stolen_ns).text);
	}
	if (!timer_was_late && !core_was_idle)
		return false;
	problem->advice = "Keep the cores out of deep idle states (/dev/cpu_dma_latency). In a "
			  "virtual machine, it is the host that wakes them late.";
	return problem_is(problem, stall, "idle_exit", "%s lost %s because %s.", stall->name,
			  text_time(own->ns[own->state]).text,
			  timer_was_late ? "the interrupt that wakes it came late"
					 : "its idle core was slow to wake");
}

/* Only its waking of another shows where a late JACK client's calls end. */
static bool may_be_several_calls(const struct stall *stall, const struct glitch *glitch)
{
	VEC_EACH(step, &glitch->path)
		if (step->woken_by == glitch->culprit)
			return false;
	return graph_of(stall, glitch)->server == SERVER_JACK &&
	       glitch_culprit(glitch)->busy_ns > 3 * glitch->period_ns;
}

static void explain_work(struct problem *problem, const struct stall *stall,
			 const struct glitch *glitch)
{
	const struct glitch_step *step = glitch_culprit(glitch);
	const struct wait_link *own = glitch->chain.items;
	struct long_text code = caller_text(", in ", own ? own->stack : NULL);

	blame_step(problem, stall, step, own);
	advise_quantum(problem, stall, glitch, "Make it do less in one cycle");
	if (glitch->kind == GLITCH_XRUN && graph_of(stall, glitch)->server == SERVER_JACK &&
	    step->busy_ns >= SECOND) {
		problem_is(problem, stall, "overload",
			   "%s computed for %s without a rest%s. Each of its calls needs more than "
			   "the period of %s, or one does not return.",
			   stall->name, text_time(step->busy_ns).text, code.text,
			   text_time(glitch->period_ns).text);
		return;
	}
	/* An underrun's period is what the buffer had left, which may have been next to nothing. */
	if (step->usual_busy_ns > glitch->period_ns &&
	    (glitch->kind == GLITCH_XRUN || step->busy_ns < 10 * step->usual_busy_ns))
		problem_is(problem, stall, "overload", "%s usually takes %s of a period of %s%s.",
			   stall->name, text_time(step->usual_busy_ns).text,
			   text_time(glitch->period_ns).text, code.text);
	else
		problem_is(problem, stall, "slow_code", "%s took %s, usually %s%s.%s", stall->name,
			   text_time(step->busy_ns).text, text_time(step->usual_busy_ns).text,
			   code.text,
			   may_be_several_calls(stall, glitch)
				   ? " That may have been several late calls in a row."
				   : "");
}

static void explain_faults(struct problem *problem, const struct stall *stall,
			   const struct glitch *glitch)
{
	const struct glitch_step *step = glitch_culprit(glitch);
	const struct wait_link *own = glitch->chain.items;

	blame_step(problem, stall, step, own);
	problem->advice = own->ns[LINK_ASLEEP] > own->ns[LINK_RUNNING] / 4 ? ADVICE_ON_MAJOR_FAULTS
									   : ADVICE_ON_FAULTS;
	problem_is(problem, stall, "page_faults",
		   "%s took %s, usually %s, mostly in page faults%s.", stall->name,
		   text_time(step->busy_ns).text, text_time(step->usual_busy_ns).text,
		   caller_text(" under ", own->stack).text);
}

static struct node node_of_step(const struct glitch_step *step)
{
	return (struct node){ .id = NO_NODE,
			      .parent = NO_NODE,
			      .first_child = NO_NODE,
			      .next_sibling = NO_NODE,
			      .name = step->name,
			      .pid = step->pid };
}

static bool explain_stopped(struct problem *problem, const struct stall *outer,
			    const struct glitch_step *step)
{
	const struct call call = call_of_step(step);
	const struct node node = node_of_step(step);
	struct stall stall = *outer;

	stall.call = &call;
	stall.node = &node;
	return step->tid && explain_stop(problem, &stall);
}

/* The culprit's wait is explained as that of a late call would be. */
static void explain_wait(struct problem *problem, const struct stall *outer,
			 const struct glitch *glitch)
{
	const struct glitch_step *step = glitch_culprit(glitch);
	const struct call whole = { .node = NO_NODE,
				    .start_ns = step->start_ns,
				    .duration_ns = step->wait_ns + step->busy_ns,
				    .deadline_ns = glitch->period_ns,
				    .chain = glitch->chain };
	const struct call call = link_as_call(&whole, 0);
	const struct node node = node_of_step(step);
	struct stall stall = *outer;

	stall.call = &call;
	stall.node = &node;
	stall.thread = &glitch->chain.items->thread;
	evidence_text(problem, "detail", call.detail);
	ask_families(problem, &stall);
	problem->blame.callback = NULL;
	/* A user knows a thread of the client by the client's name. */
	if (problem->blame.pid == stall.thread->pid && strcmp(problem->kind, "preempted") != 0 &&
	    text_compare(problem->blame.module, KERNEL_MODULE)) {
		problem->blame.name = step->name;
		problem->blame.pid = step->pid;
	}
}

/* A hypervisor that does not own up to the time it takes still stops the sampling timer. */
static bool hardly_ran(const struct stall *stall, const struct wait_link *own)
{
	return own->samples <
	       own->ns[LINK_RUNNING] / (stall->snapshot->sample_period_ns ?: SAMPLE_NS) / 3;
}

/* It slept before its start, as it is meant to, and no other thread shows why that lasted. */
static bool is_unwoken(const struct glitch *glitch)
{
	const struct glitch_step *step = glitch_culprit(glitch);
	const struct wait_link *own = glitch->chain.items;

	return own->state == LINK_ASLEEP && step->wait_ns > step->busy_ns &&
	       (glitch->chain.count < 2 || own[1].state == LINK_ASLEEP ||
		glitch_is_drivers(glitch));
}

/* A run that never ended has no chain, but a traced one has its open call. */
static void explain_hung(struct problem *problem, const struct inquiry *inquiry,
			 const struct stall *stall, const struct glitch_step *step)
{
	VEC_EACH(call, &inquiry->snapshot->open_calls) {
		struct problem stuck;

		if (call->tid != step->tid || !open_call_is_stuck(inquiry->snapshot, call) ||
		    (int64_t)(inquiry->snapshot->elapsed_ns - call->age_ns) > step_end(step))
			continue;
		stuck = explain_open_call(inquiry, call);
		blame_step(problem, stall, step, NULL);
		problem->advice = stuck.advice;
		problem_is(problem, stall, stuck.kind, "%s hangs in its callback.", stall->name);
		return;
	}
}

static void explain_culprit(struct problem *problem, const struct stall *stall,
			    const struct glitch *glitch)
{
	const struct glitch_step *step = glitch_culprit(glitch);
	const struct wait_link *own = glitch->chain.items;

	evidence_text(problem, "member", step->name);
	evidence_number(problem, "busy_ns", step->busy_ns);
	evidence_number(problem, "usual_busy_ns", step->usual_busy_ns);
	if (explain_stopped(problem, stall, step) || explain_the_machine(problem, stall, glitch))
		return;
	/* It was signalled late, and then did what it always does. */
	if (waited_its_turn(glitch) ||
	    (own && own->state == LINK_RUNNING &&
	     !worked_too_long(step->busy_ns, step->usual_busy_ns, glitch->period_ns))) {
		explain_sum(problem, stall, glitch);
	} else if (own && link_is_in_faults(own)) {
		explain_faults(problem, stall, glitch);
	} else if (own ? own->state == LINK_RUNNING && !hardly_ran(stall, own)
		       : step->usual_busy_ns > glitch->period_ns) {
		explain_work(problem, stall, glitch);
	} else if (own && own->state != LINK_RUNNING && !is_unwoken(glitch)) {
		explain_wait(problem, stall, glitch);
	} else {
		if (!own && step->busy_ns > step->wait_ns && !glitch_is_drivers(glitch))
			blame_step(problem, stall, step, NULL);
		problem->advice = "Trace that process with -p, which sees more of it.";
		problem_is(problem, stall, UNEXPLAINED,
			   "%s waited %s and took %s, usually %s, for a reason that was not seen.",
			   stall->name, text_time(step->wait_ns).text,
			   text_time(step->busy_ns).text, text_time(step->usual_busy_ns).text);
	}
}

struct problem explain_glitch(const struct inquiry *inquiry, const struct glitch *glitch)
{
	const struct glitch_step *step = glitch_culprit(glitch);
	struct stall stall = { .snapshot = inquiry->snapshot, .texts = inquiry->texts };
	struct problem problem = { .glitch = glitch };

	evidence_text(&problem, "graph", graph_of(&stall, glitch)->name);
	evidence_number(&problem, "over_ns", glitch->over_ns);
	evidence_number(&problem, "deadline_ns", glitch->period_ns);
	if (step) {
		stall.name =
			texts_format(inquiry->texts, "%s", member_text(step->name, step->pid).text);
		explain_culprit(&problem, &stall, glitch);
		if (!strcmp(problem.kind, UNEXPLAINED))
			explain_hung(&problem, inquiry, &stall, step);
		blame_plugin_of_glitch(&problem, &stall, glitch, &inquiry->plugins);
	} else if (glitch->kind == GLITCH_UNDERRUN) {
		problem.advice =
			"A server may do so while it adjusts its latency, as after an underrun.";
		problem_is(&problem, &stall, UNEXPLAINED,
			   "The server asked for audio only when the stream had run dry.");
	} else {
		explain_sum(&problem, &stall, glitch);
	}
	return problem;
}
