/* What a snapshot means, in sentences of plain text: for the summary, the HTML report and top. */
#ifndef FORMAT_TEXT_VERDICT_H
#define FORMAT_TEXT_VERDICT_H

#include "model/names.h"

/* "[20:15:07.412] audio was late at 12.403 s: 18.2 ms of a 10 ms period." Or slow, or a gap. */
struct long_text call_headline(const struct cbt_snapshot *snapshot, const struct call *call);

/* "It was blocked 17.9 ms in futex(WAIT), under Sampler::voiceFor, until loader ..." */
struct long_text call_explanation(const struct cbt_snapshot *snapshot, const struct call *call);

/* "blocked 17.9 ms, cpu 280 µs, wakeup 20 µs" */
struct long_text call_breakdown(const struct call *call);

/* One sentence on what to do about it. */
const char *call_advice(const struct cbt_snapshot *snapshot, const struct call *call);

/* The first mark during the call or just after it, or NULL. */
const struct mark *call_mark(const struct cbt_snapshot *snapshot, const struct call *call);

/* Whether it is past its deadline already or, having none, is far older than a callback gets. */
bool open_call_is_stuck(const struct cbt_snapshot *snapshot, const struct open_call *call);

/* "audio has been in flight for 3.2 s on thread 4312, waiting in futex(WAIT), under load." */
struct long_text open_call_sentence(const struct cbt_snapshot *snapshot,
				    const struct open_call *call);

enum tone {
	TONE_PLAIN,
	TONE_GOOD,
	TONE_WARNING,
	TONE_BAD,
};

struct verdict_line {
	enum tone tone;
	int depth; /* 0 for a statement, 1 and 2 for what belongs to the line above */
	char *text;
};

/* The first line is the answer. A zeroed one is empty. */
struct verdict {
	VEC(struct verdict_line) lines;
	bool out_of_memory;
};

/*
 * Whether deadlines were met; late calls by cause and culprit, worst first, with advice; calls
 * that are stuck; and the threads' policy and migrations. It has no lines when the snapshot's
 * origin cannot tell. False when out of memory; free it either way.
 */
bool verdict_build(struct verdict *verdict, const struct cbt_snapshot *snapshot);
void verdict_free(struct verdict *verdict);

#endif
