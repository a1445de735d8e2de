#include "diagnose/glitches.h"

#include "diagnose/computing.h"
#include "diagnose/incidents/machine.h"
#include "diagnose/recurrence.h"
#include "diagnose/stuck.h"
#include "diagnose/threads/handovers.h"

#include <string.h>
#include <sys/param.h>

/* How far to look, among the misses before and after by their start, for those of one stall. */
#define NEIGHBOURS 64
#define DOMINANT_SHARE 0.8 /* of the time that was lost */
#define STOPPED_NS 1000000000

/* A late call or a gap. */
struct miss {
	const struct call *call;
	struct problem alone; /* as it is explained by itself */
	const char *key;      /* equal for the misses of one problem */
	struct miss *follows; /* another sign of the same stall, nearer to its cause; or NULL */
	size_t problem;	      /* its index */
};

/* Of one problem's glitches, how many were seen in some code, and how many in that of the worst. */
struct agreement {
	size_t index; /* of the problem, + 1 */
	uint64_t located, same_module, same_function;
};

static int compare_starts(const void *first, const void *second)
{
	const struct miss *const *a = first, *const *b = second;

	return COMPARE((*a)->call->start_ns, (*b)->call->start_ns) ?: COMPARE(*a, *b);
}

static struct miss *origin_of(struct miss *miss)
{
	while (miss->follows)
		miss = miss->follows;
	return miss;
}

/* Whether B went on for at least half of A. */
static bool covers_half(const struct call *b, const struct call *a)
{
	int64_t from = MAX(a->start_ns, b->start_ns);
	int64_t to =
		MIN(a->start_ns + (int64_t)a->duration_ns, b->start_ns + (int64_t)b->duration_ns);

	return to - from > (int64_t)a->duration_ns / 2;
}

static bool is_explained(const struct problem *problem)
{
	return strcmp(problem->kind, UNEXPLAINED) != 0;
}

/* Of two misses of one thread at one time: a call before a gap, then the longer, then the inner. */
static bool tells_more(const struct call *b, const struct call *a)
{
	if ((a->cause == CAUSE_GAP) != (b->cause == CAUSE_GAP))
		return a->cause == CAUSE_GAP;
	return !covers_half(a, b) || b->node > a->node;
}

/* A loop that has missed often starts its clock afresh, which makes one more interval too long. */
static bool is_aftermath(const struct miss *miss, const struct call *b)
{
	const struct call *a = miss->call;

	return a->cause == CAUSE_GAP && a->tid == b->tid && a->start_ns > b->start_ns &&
	       a->duration_ns < a->deadline_ns && !text_compare(miss->alone.kind, UNEXPLAINED) &&
	       a->start_ns < b->start_ns + (int64_t)(b->duration_ns + 2 * a->deadline_ns);
}

/* Whether MISS is only a consequence of OTHER, or the same event seen again. */
static bool follows_from(const struct miss *miss, struct miss *other, bool by_culprit)
{
	const struct call *a = miss->call, *b = other->call;

	if (!covers_half(b, a))
		return !by_culprit && is_aftermath(miss, b);
	/* What it lacks is its own policy, whatever delayed the thread that had its core. */
	if (by_culprit && !text_compare(miss->alone.kind, "no_realtime") &&
	    miss->alone.blame.tid == a->tid)
		return false;
	/* A late call keeps its own cause rather than take none; a gap has none of its own. */
	if (by_culprit)
		return a->tid != b->tid && call_waited_for(a, b->tid) && !a->throttled &&
		       (a->cause == CAUSE_GAP || !is_explained(&miss->alone) ||
			is_explained(&origin_of(other)->alone));
	return a->tid == b->tid ? tells_more(b, a) : miss->key == other->key;
}

static void link_misses(struct miss **by_start, size_t count, bool by_culprit)
{
	for (size_t i = 0; i < count; i++) {
		struct miss *miss = by_start[i];

		for (size_t j = i > NEIGHBOURS ? i - NEIGHBOURS : 0;
		     !miss->follows && j < count && j <= i + NEIGHBOURS; j++)
			if (follows_from(miss, by_start[j], by_culprit) &&
			    origin_of(by_start[j]) != miss)
				miss->follows = origin_of(by_start[j]);
	}
}

/* Not by thread or function: those of a pool, or of chance samples, would split one cause. */
static const char *key_of(const struct problem *problem, const struct inquiry *inquiry)
{
	const struct blame *blame = &problem->blame;
	struct texts *texts = inquiry->texts;

	if (!blame->name)
		return texts_format(texts, "%s %s", problem->kind, problem->advice);
	if (!text_compare(blame->module, KERNEL_MODULE))
		return texts_format(texts, "%s %s", problem->kind, blame->comm ?: blame->name);
	/* Which worker gets a slow job is chance. */
	if (blame->module && is_worker(inquiry->snapshot, blame->callback))
		return texts_format(texts, "%s %d in %s", problem->kind, blame->pid, blame->module);
	/* A script or a compiler is a new process each time. */
	return texts_format(texts, "%s %d %s", problem->kind,
			    ran_callbacks(inquiry->snapshot, blame->pid) ? blame->pid : 0,
			    blame->name);
}

static void count_glitch(struct problem *problem, struct agreement *agreement,
			 const struct blame *blame)
{
	problem->count++;
	if (blame->module || blame->function) {
		agreement->located++;
		agreement->same_module += !text_compare(blame->module, problem->blame.module);
		agreement->same_function += !text_compare(blame->function, problem->blame.function);
	}
	if (blame->tid != problem->blame.tid)
		problem->blame.tid = 0;
	if (blame->pid != problem->blame.pid)
		problem->blame.pid = 0;
}

/* The calls come worst first, so each problem is told by its worst glitch. */
static void group_misses(struct miss *misses, size_t count, problem_list *problems,
			 struct texts *texts)
{
	struct table groups = { 0 };

	for (struct miss *miss = misses; miss < misses + count; miss++) {
		struct agreement *group;

		if (miss->follows)
			continue;
		group = table_get(&groups, &miss->key, sizeof(miss->key), sizeof(*group));
		if (group && !group->index) {
			problem_append(problems, &miss->alone, texts);
			group->index = problems->count;
		}
		texts->out_of_memory |= !group;
		if (!group || texts->out_of_memory)
			break;
		miss->problem = group->index - 1;
		count_glitch(&problems->items[miss->problem], group, &miss->alone.blame);
		problems->items[miss->problem].lost_ns += miss->call->duration_ns;
	}
	TABLE_EACH(struct agreement, group, &groups) {
		if (2 * group->same_function < group->located)
			problems->items[group->index - 1].blame.function = NULL;
		if (2 * group->same_module < group->located)
			problems->items[group->index - 1].blame.module = NULL;
	}
	table_free(&groups);
}

/* What only the glitches of a problem together can show. */
static void review_problems(const struct inquiry *inquiry, struct miss **by_start, size_t count,
			    problem_list *problems)
{
	VEC(const struct call *) *lists = calloc(problems->count + 1, sizeof(*lists));
	struct texts *texts = inquiry->texts;

	texts->out_of_memory |= !lists;
	for (size_t i = 0; lists && i < count && !texts->out_of_memory; i++)
		if (!by_start[i]->follows)
			texts->out_of_memory |=
				!VEC_APPEND(&lists[by_start[i]->problem], &by_start[i]->call, 1);
	for (size_t i = 0; lists && i < problems->count; i++) {
		if (lists[i].count) {
			locate_slow_code(&problems->items[i], inquiry->snapshot, lists[i].items,
					 lists[i].count, texts);
			note_recurrence(&problems->items[i], lists[i].items, lists[i].count, texts);
		}
		VEC_FREE(&lists[i]);
	}
	free(lists);
}

static void add_misses(const struct inquiry *inquiry, problem_list *problems,
		       struct call_verdict *calls)
{
	const struct cbt_snapshot *snapshot = inquiry->snapshot;
	size_t count = snapshot->late_calls.count;
	struct miss *misses = calloc(count + 1, sizeof(*misses));
	struct miss **by_start = calloc(count + 1, sizeof(void *));

	inquiry->texts->out_of_memory |= !misses || !by_start;
	if (!misses || !by_start)
		goto out;
	for (size_t i = 0; i < count; i++) {
		struct miss *miss = by_start[i] = &misses[i];

		miss->call = &snapshot->late_calls.items[i];
		miss->alone = explain_call(inquiry, miss->call);
		miss->alone.worst = miss->call;
		miss->key = key_of(&miss->alone, inquiry);
	}
	qsort(by_start, count, sizeof(void *), compare_starts);
	link_misses(by_start, count, true);
	link_misses(by_start, count, false);
	group_misses(misses, count, problems, inquiry->texts);
	review_problems(inquiry, by_start, count, problems);
	for (size_t i = 0; i < count && !inquiry->texts->out_of_memory; i++) {
		struct problem *problem = &problems->items[origin_of(&misses[i])->problem];

		++*(misses[i].call->cause == CAUSE_GAP ? &problem->gaps : &problem->late_calls);
		calls[i] = (struct call_verdict){ problem->kind, problem->blame.name,
						  problem->advice };
	}
out:
	free(misses);
	free(by_start);
}

/* A call that never ended stopped the stream, which is worse than any number of glitches. */
static bool has_stopped(const struct problem *problem)
{
	return problem->stuck && (is_explained(problem) || problem->stuck->age_ns > STOPPED_NS);
}

/* The rest rank by the glitches that they explain, and `unexplained` explains none. */
static int compare_problems(const void *first, const void *second)
{
	const struct problem *a = first, *b = second;

	int order = COMPARE(has_stopped(b), has_stopped(a));

	order = order ?: COMPARE(is_explained(b), is_explained(a));
	order = order ?: COMPARE(b->dominates, a->dominates);
	order = order ?: COMPARE(a->is_background, b->is_background);
	order = order ?: COMPARE(b->count, a->count);
	return order ?: COMPARE(a->worst, b->worst) ?: COMPARE(a->stuck, b->stuck);
}

/* Two stalls of a second matter more than three of a millisecond. A host's may be of any length. */
static void find_dominant(problem_list *problems)
{
	double all = 0;

	VEC_EACH(problem, problems)
		all += (double)problem->lost_ns;
	VEC_EACH(problem, problems)
		problem->dominates = (double)problem->lost_ns > DOMINANT_SHARE * all &&
				     !problem_is_the_machines(problem);
}

/* A busy host adds many brief glitches to any run. They must not hide a cause that cost more. */
static void find_background(problem_list *problems)
{
	uint64_t most = 0;

	VEC_EACH(problem, problems)
		if (is_explained(problem) && !problem_is_the_machines(problem))
			most = MAX(most, problem->lost_ns);
	VEC_EACH(problem, problems)
		problem->is_background =
			problem_is_the_machines(problem) && problem->lost_ns < most;
}

/* Nothing says that the milder misses had the causes of the worst, so no problem claims them. */
static void add_unkept(const struct inquiry *inquiry, problem_list *problems)
{
	uint64_t all = snapshot_misses(inquiry->snapshot),
		 kept = inquiry->snapshot->late_calls.count;
	struct problem problem = { .kind = UNEXPLAINED, .count = all - kept };

	if (all <= kept)
		return;
	problem.summary = texts_format(inquiry->texts,
				       "The details of %" PRIu64 " of the %" PRIu64
				       " late calls and gaps were not kept.",
				       all - kept, all);
	problem.advice = "Keep more of them with --keep-late.";
	evidence_number(&problem, "kept", kept);
	problem_append(problems, &problem, inquiry->texts);
}

void find_problems(const struct inquiry *inquiry, problem_list *problems,
		   struct call_verdict *calls)
{
	add_misses(inquiry, problems, calls);
	find_stuck_calls(inquiry, true, problems);
	find_dominant(problems);
	find_background(problems);
	VEC_SORT(problems, compare_problems);
	add_unkept(inquiry, problems);
}
