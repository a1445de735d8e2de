/* A snapshot of one healthy audio thread, ways to add misses to it, and its verdict. */
#ifndef TESTS_VERDICTS_H
#define TESTS_VERDICTS_H

#include "diagnose/verdict.h"
#include "small_snapshot.h"

#define MS MILLISECOND
#define AUDIO_TID 101

static struct cbt_snapshot *snapshot;
static struct verdict verdict;

static const struct thread_info loader = { 100, 102, 0, "loader", "SCHED_OTHER", NULL, NO_NODE };
static const struct thread_info hog = { 200, 200, 90, "hog", "SCHED_FIFO", NULL, NO_NODE };
static const struct thread_info idle_core = { 0, 0, 0, "swapper/1", "SCHED_OTHER", NULL, NO_NODE };

static inline struct node *audio(void)
{
	return &snapshot->nodes.items[0];
}

static inline int set_up(void **state)
{
	(void)state;
	snapshot = small_snapshot();
	audio()->period_source = PERIOD_GIVEN;
	hist_record(&audio()->oncpu, MS, 1000);
	*VEC_ADD(&snapshot->threads) =
		(struct thread_info){ 100, AUDIO_TID, 70, "dsp", "SCHED_FIFO", NULL, 0 };
	return 0;
}

static inline int tear_down(void **state)
{
	(void)state;
	verdict_free(&verdict);
	verdict = (struct verdict){ 0 };
	cbt_snapshot_free(snapshot);
	return 0;
}

static inline const char *judge(void)
{
	verdict_free(&verdict);
	verdict = (struct verdict){ 0 };
	assert_true(verdict_build(&verdict, snapshot));
	return status_names[verdict.status];
}

/* 30 ms lost to CAUSE, a second after the miss before. Valid until the next one is added. */
static inline struct call *miss_of(int node, enum cause cause, const char *detail,
				   const struct thread_info *culprit)
{
	struct call *call = VEC_ADD(&snapshot->late_calls);

	*call = (struct call){ .node = node,
			       .tid = AUDIO_TID,
			       .start_ns = (int64_t)(snapshot->late_calls.count * 1000 * MS),
			       .duration_ns = 30 * MS,
			       .deadline_ns = 10 * MS,
			       .cause = cause,
			       .detail = detail,
			       .has_culprit = culprit };
	call->breakdown[cause] = call->duration_ns;
	call->episode_start_ns = call->start_ns + 1;
	if (culprit)
		call->culprit = *culprit;
	snapshot->nodes.items[node].gaps += cause == CAUSE_GAP;
	snapshot->nodes.items[node].late += cause != CAUSE_GAP;
	return call;
}

static inline struct call *miss(enum cause cause, const char *detail,
				const struct thread_info *culprit)
{
	return miss_of(0, cause, detail, culprit);
}

static inline const struct stack *in_libc(const char *function, const char *caller)
{
	const struct stack_frame frames[] = { { .function = function, .module = "libc.so.6" },
					      { .function = caller, .module = "synth" } };

	return snapshot_stack(snapshot, frames, ARRAY_LENGTH(frames), false);
}

static inline void set_fact(const char *name, const char *value)
{
	*VEC_ADD(&snapshot->machine) = (struct named_value){ name, value };
}

/* "lock: loader", with "-" for nobody. */
static inline struct long_text told(const struct problem *problem)
{
	return long_text("%s: %s", problem->kind, problem->blame.name ?: "-");
}

#define assert_first(expected)                                                                     \
	do {                                                                                       \
		assert_string_equal(judge(), "glitched");                                          \
		assert_string_equal(told(verdict.problems.items).text, expected);                  \
	} while (0)

#define first (verdict.problems.items[0])

static inline bool is_unchecked(const char *words)
{
	VEC_EACH(sentence, &verdict.coverage.unchecked)
		if (strstr(*sentence, words))
			return true;
	return false;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

#endif
