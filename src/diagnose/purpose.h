/* What a callback is for, as far as its name and pace tell, so that advice suits it. */
#ifndef DIAGNOSE_PURPOSE_H
#define DIAGNOSE_PURPOSE_H

#include "diagnose/problem.h"

/* For work that needs no real-time policy. */
#define ADVICE_ON_RIVALS "Run fewer busy programs beside it, or lower their priority (nice)."
#define ONLY_IF_IT_FEEDS "That matters only if it feeds the stream."

struct verdict;

/* That of the root above NODE, which THREAD runs. THREAD may be NULL. */
enum purpose purpose_of(const struct cbt_snapshot *snapshot, const struct node *node,
			const struct thread_info *thread);

/* Whether an ordinary thread that has not glitched should be told to get a real-time policy. */
bool needs_real_time(const struct cbt_snapshot *snapshot, const struct thread_info *thread);

/* A late video or helper thread is not told to get one either. */
void soften_policy_advice(struct problem *problem, const struct stall *stall);

/* Adds it to the risks, with the sentence WHY it is no glitch. */
void turn_into_risk(struct verdict *verdict, struct problem risk, const char *why);

/* A late round of a user interface or a logger, beside a stream, is no glitch but a risk. */
void set_helpers_aside(const struct cbt_snapshot *snapshot, struct verdict *verdict);

/* Neither is a longer sleep that a loop with no declared clock asked for. */
void set_pauses_aside(const struct cbt_snapshot *snapshot, struct verdict *verdict);

/* "Do less work in one call, or use a larger buffer", without the full stop. */
const char *advice_on_work(enum purpose purpose);

#endif
