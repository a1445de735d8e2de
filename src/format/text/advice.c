#include "format/text/advice.h"

#include "base/text.h"
#include "base/vec.h"

/* Each page has a heading for each of its kinds. */
static const struct {
	const char *kind, *page;
} pages[] = {
	{ "slow_code", "slow-code" },
	{ "overload", "slow-code" },
	{ "chain", "slow-code" },
	{ "denormals", "slow-code" },
	{ "lock", "waits" },
	{ "waiting", "waits" },
	{ "busy_wait", "waits" },
	{ "starved", "waits" },
	{ "page_faults", "memory" },
	{ "no_realtime", "scheduling" },
	{ "preempted", "scheduling" },
	{ "cpu_quota", "scheduling" },
	{ "rt_throttling", "scheduling" },
	{ "stopped", "scheduling" },
	{ "killed", "scheduling" },
	{ "irq", "machine" },
	{ "kernel", "machine" },
	{ "steal", "machine" },
	{ "idle_exit", "machine" },
	{ "tracer", "unexplained" },
	{ "unexplained", "unexplained" },
};

struct long_text advice_line(const char *kind, const char *advice)
{
	struct long_text line = long_text("Advice: %s", advice);

	for (size_t i = 0; i < ARRAY_LENGTH(pages); i++)
		if (!text_compare(kind, pages[i].kind))
			long_text_add(&line, " See docs/problems/%s.md#%s", pages[i].page, kind);
	return line;
}
