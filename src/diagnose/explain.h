/* What was measured of one call, in words. */
#ifndef DIAGNOSE_EXPLAIN_H
#define DIAGNOSE_EXPLAIN_H

#include "model/names.h"

/* "[20:15:07.412] audio was late at 12.403 s: 18.2 ms of a 10 ms period." Or slow, or a gap. */
struct long_text call_headline(const struct cbt_snapshot *snapshot, const struct call *call);

/* "It was blocked 17.9 ms in futex(WAIT), under Sampler::voiceFor, until loader ..." */
struct long_text call_explanation(const struct cbt_snapshot *snapshot, const struct call *recorded);

/* "blocked 17.9 ms, cpu 280 µs, wakeup 20 µs" */
struct long_text call_breakdown(const struct call *call);

/* The first mark during the call or just after it, or NULL. */
const struct mark *call_mark(const struct cbt_snapshot *snapshot, const struct call *call);

/* The deadline of a call that has not ended; 0 for none. */
uint64_t open_call_deadline(const struct cbt_snapshot *snapshot, const struct open_call *call);

/* Whether it is past its deadline already or, having none, is far older than a callback gets. */
bool open_call_is_stuck(const struct cbt_snapshot *snapshot, const struct open_call *call);

/* "audio has been in flight for 3.2 s on thread 4312, waiting in futex(WAIT), under load." */
struct long_text open_call_sentence(const struct cbt_snapshot *snapshot,
				    const struct open_call *call);

#endif
