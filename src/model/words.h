/* Numbers and moments as they stand in sentences. Use each as NAME(...).text in one expression. */
#ifndef MODEL_WORDS_H
#define MODEL_WORDS_H

#include "base/text.h"
#include "model/figures.h"
#include "model/names.h"

#include <inttypes.h>

/* What findings of each kind are called, in the plural. */
extern const char *const finding_nouns[FINDING_KINDS];

/* "syscalls, page faults or locks", of the kinds of finding whose audit bit is set. */
struct long_text audits_text(unsigned audits, const char *conjunction);

/* "1 call", "2 calls". */
struct long_text counted(uint64_t count, const char *noun);

/* Three significant digits or all whole ones, and never an exponent: "0.0213", "7.04", "1875". */
struct short_text figure(double value);

/* "12%", "0.3%". Only all of it is "100%". */
struct short_text share(double part, double whole);

/* "12.403 s" */
struct short_text moment(int64_t at_ns);

/* "[20:15:07.412] " on the traced machine's clock, or "" if that is unknown. */
struct short_text time_of_day(const struct cbt_snapshot *snapshot, int64_t at_ns);

/* "a 10 ms period", "an 8 ms deadline". */
struct long_text budget_text(const struct node *node, uint64_t deadline_ns);

/* "loader (SCHED_OTHER)", "hog (pid 812, SCHED_FIFO 90)". */
struct long_text thread_text(const struct cbt_snapshot *snapshot, const struct thread_info *thread);

/* ", under Sampler::voiceFor" for the words ", under ", or "" when the stack names no one. */
struct long_text caller_text(const char *words, const struct stack *stack);

#endif
