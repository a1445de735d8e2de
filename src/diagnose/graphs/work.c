#include "diagnose/graphs/work.h"

#include "base/clock.h"
#include "diagnose/memory.h"

#include <sys/param.h>

#define LARGEST_QUANTUM 65536
#define MOST_SHARES 6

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

void blame_step(struct problem *problem, const struct stall *stall, const struct glitch_step *step,
		const struct wait_link *link)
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

/* For how long STEP worked while one on the critical path was waiting to. */
static uint64_t time_in_the_way(const struct glitch *glitch, const struct glitch_step *step)
{
	uint64_t sum = 0;

	if (step->critical)
		return 0;
	VEC_EACH(waiter, &glitch->path) {
		int64_t from = MAX(waiter->start_ns, step->start_ns + (int64_t)step->wait_ns);
		int64_t to = MIN(waiter->start_ns + (int64_t)waiter->wait_ns, step_end(step));

		sum += waiter->critical && to > from ? to - from : 0;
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

void explain_sum(struct problem *problem, const struct stall *stall, const struct glitch *glitch)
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

/* Only its waking of another shows where a late JACK client's calls end. */
static bool may_be_several_calls(const struct stall *stall, const struct glitch *glitch)
{
	VEC_EACH(step, &glitch->path)
		if (step->woken_by == glitch->culprit)
			return false;
	return graph_of(stall, glitch)->server == SERVER_JACK &&
	       glitch_culprit(glitch)->busy_ns > 3 * glitch->period_ns;
}

void explain_work(struct problem *problem, const struct stall *stall, const struct glitch *glitch)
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

void explain_faults(struct problem *problem, const struct stall *stall, const struct glitch *glitch)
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
