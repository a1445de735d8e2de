/* The live view. */
#ifndef CLI_TOP_TOP_H
#define CLI_TOP_TOP_H

#include <cbtrace/trace.h>

/*
 * Give this to cbt_options_on_notice, with a NULL context. It prints to stderr, except while
 * top_run has the screen: then notices go to the status line.
 */
cbt_notice_fn top_notice;

/* Whether top can draw on this terminal; if not, it has said why. Ask before starting a trace. */
bool top_can_run(void);

/*
 * Shows TRACE until the user quits, a signal or the target's exit ends it, or DURATION_NS passes (0
 * for never); then prints the summary. REFRESH_NS may be 0 for the default. It prints its own
 * errors and returns the exit status. The caller frees the trace.
 */
int top_run(struct cbt_trace *trace, uint64_t refresh_ns, uint64_t duration_ns);

#endif
