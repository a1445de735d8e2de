#include "model/words.h"

#include "model/meaning.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define NEARBY_FRAMES 2

const char *const finding_nouns[FINDING_KINDS] = {
	"syscalls", "page faults", "allocations", "locks", "unsafe library calls", "forbidden calls"
};

struct long_text audits_text(unsigned audits, const char *conjunction)
{
	struct long_text text = long_text("%s", "");

	for (int kind = 0; kind < FINDING_KINDS; kind++) {
		if (!(audits & 1U << kind))
			continue;
		audits &= ~(1U << kind);
		if (*text.text)
			long_text_add(&text, "%s", audits ? ", " : conjunction);
		long_text_add(&text, "%s", finding_nouns[kind]);
	}
	return text;
}

struct long_text counted(uint64_t count, const char *noun)
{
	return long_text("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

static struct short_text with_digits(double value, int digits, const char *unit)
{
	int decimals = value > 0 ? digits - 1 - (int)floor(log10(value)) : 0;
	struct short_text out;
	size_t length;

	decimals = decimals < 0 ? 0 : decimals > 12 ? 12 : decimals;
	snprintf(out.text, sizeof(out.text) - 2, "%.*f", decimals, value);
	length = strlen(out.text);
	while (decimals && out.text[length - 1] == '0')
		length--;
	length -= out.text[length - 1] == '.';
	snprintf(out.text + length, sizeof(out.text) - length, "%s", unit);
	return out;
}

struct short_text figure(double value)
{
	return with_digits(value, 3, "");
}

struct short_text share(double part, double whole)
{
	double percent = 100 * ratio(part, whole);

	if (percent >= 99.5 && percent < 100)
		return with_digits(floor(percent * 10) / 10, 3, "%");
	return with_digits(percent, 2, "%");
}

struct short_text moment(int64_t at_ns)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%.3f s", (double)at_ns / 1e9);
	return out;
}

struct short_text time_of_day(const struct cbt_snapshot *snapshot, int64_t at_ns)
{
	int64_t ms = (int64_t)(((__int128_t)snapshot->started_at + at_ns) / 1000000);
	time_t seconds = ms / 1000 + snapshot->utc_offset_seconds;
	struct short_text out = { "" };
	struct tm time;

	if (snapshot->started_at > 0 && ms > 0 && gmtime_r(&seconds, &time))
		snprintf(out.text, sizeof(out.text), "[%02d:%02d:%02d.%03d] ", time.tm_hour,
			 time.tm_min, time.tm_sec, (int)(ms % 1000));
	return out;
}

struct long_text budget_text(const struct node *node, uint64_t deadline_ns)
{
	struct short_text time = text_time(deadline_ns);
	long whole = strtol(time.text, NULL, 10);
	bool vowel = time.text[0] == '8' || whole == 11 || whole == 18;
	/* An inferred period is refined as the run goes on. */
	bool is_period =
		node && (deadline_ns == node->period_ns || node->deadline_ns == node->period_ns);

	return long_text("%s %s %s", vowel ? "an" : "a", time.text,
			 is_period ? "period" : "deadline");
}

struct long_text thread_text(const struct cbt_snapshot *snapshot, const struct thread_info *thread)
{
	struct long_text text = long_text("%s (", thread->comm ? thread->comm : "a thread");

	if (thread->pid && thread->pid != snapshot->pid)
		long_text_add(&text, "pid %d, ", thread->pid);
	/* Threads often share their process's name, which then tells nothing. */
	else if (thread->tid && (!thread->comm || thread->comm == snapshot->comm))
		long_text_add(&text, "thread %d, ", thread->tid);
	long_text_add(&text, "%s", thread->policy ? thread->policy : "unknown policy");
	if (has_real_time_policy(thread) && thread->priority > 0)
		long_text_add(&text, " %d", thread->priority);
	long_text_add(&text, ")");
	return text;
}

struct long_text caller_text(const char *words, const struct stack *stack)
{
	const struct stack_frame *caller = stack_caller(stack);
	struct long_text text;

	if (!caller)
		return long_text("%s", "");
	text = long_text("%s%.300s", words, frame_name(caller).text);
	/* An address tells a reader nothing, but a name close above it does. */
	for (const struct stack_frame *above = caller + 1;
	     !caller->function && above <= caller + NEARBY_FRAMES &&
	     above < stack->frames + stack->count;
	     above++) {
		if (above->function && !frame_is_runtime(above)) {
			long_text_add(&text, " (within %.300s)", above->function);
			break;
		}
	}
	return text;
}
