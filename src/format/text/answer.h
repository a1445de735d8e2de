/* The verdict as lines of plain text: for the summary and the HTML report. */
#ifndef FORMAT_TEXT_ANSWER_H
#define FORMAT_TEXT_ANSWER_H

#include "diagnose/verdict.h"

enum tone {
	TONE_PLAIN,
	TONE_GOOD,
	TONE_WARNING,
	TONE_BAD,
};

/* As it stands in a sentence. */
const char *status_words(enum status status);

/* DEPTH is 0 for a statement, 1 and 2 for what belongs to the line above. */
typedef void answer_line_fn(void *context, enum tone tone, int depth, const char *text);

/* The first line is the answer. There is none if the file is no trace. False when out of memory. */
bool answer_write(const struct cbt_snapshot *snapshot, answer_line_fn *write, void *context);

#endif
