#include "format/text/findings.h"

#include "format/text/quantize.h"
#include "model/totals.h"

#define BRIEF_STACKS 5
#define TABLE_RULE "------ ----------- ----------- --------- --------- ----------------\n"

/* The findings of one kind and scope. */
struct part {
	enum finding_kind kind;
	enum finding_scope scope;
};

static bool belongs(const struct finding *finding, struct part part)
{
	return finding->kind == part.kind && finding->scope == part.scope;
}

void write_finding(struct page *page, const struct finding *finding)
{
	const struct node *node = snapshot_node(page->snapshot, finding->node);
	const struct stack_frame *caller = stack_caller(finding->stack);
	FILE *out = page->out;

	fprintf(out, "\n%s%s %s %s: %s", finding_text(finding).text,
		finding->kind == FINDING_FAULT ? " fault" : "",
		finding->scope == SCOPE_BETWEEN ? "between calls of" : "in",
		node_text(page->snapshot, node).text, counted(finding->count, "time").text);
	if (node && node_count(node))
		fprintf(out, ", %s per call", figure(ratio(finding->count, node_count(node))).text);
	if (finding->inside)
		fprintf(out, ", inside %s", finding->inside);
	if (finding->scope == SCOPE_FRAMEWORK)
		fputs(", the framework's own", out);
	if (finding->blocked)
		fprintf(out, ", %" PRIu64 " blocked", finding->blocked);
	if (finding->errors)
		fprintf(out, ", %" PRIu64 " failed", finding->errors);
	if (caller && caller->file)
		fprintf(out, ", from %s:%" PRIu32, caller->file, caller->line);
	fputc('\n', out);
	page_stack(page, finding->stack, STACK_INDENT, false);
}

static void write_with_histogram(struct page *page, const struct finding *finding)
{
	static const char *const titles[FINDING_KINDS] = {
		"syscall duration ns", "fault duration ns", "allocation duration ns",
		"lock wait ns",	       "call duration ns",  "call duration ns"
	};

	write_finding(page, finding);
	write_histogram(page, titles[finding->kind], &finding->duration, false);
}

static void write_row(FILE *out, const struct total *total, uint64_t all_ns, const char *name)
{
	fprintf(out, "%6.2f %11.6f %11.0f %9" PRIu64 " %9.0" PRIu64 " %s\n",
		100 * ratio(total->time_ns, all_ns), (double)total->time_ns / 1e9,
		ratio(total->time_ns, total->count) / 1e3, total->count, total->errors, name);
}

/* As `strace -c` prints it. */
static void write_table(FILE *out, const struct totals *totals, struct part part)
{
	struct total all = { 0 };

	VEC_EACH(total, totals) {
		if (belongs(total->commonest, part)) {
			all.count += total->count;
			all.errors += total->errors;
			all.time_ns += total->time_ns;
		}
	}
	fputs("\n% time     seconds  usecs/call     calls    errors syscall\n" TABLE_RULE, out);
	VEC_EACH(total, totals)
		if (belongs(total->commonest, part))
			write_row(out, total, all.time_ns, finding_text(total->commonest).text);
	fputs(TABLE_RULE, out);
	write_row(out, &all, all.time_ns, "total");
}

static void write_part(struct page *page, const struct totals *totals, struct part part)
{
	static const char *const kinds[FINDING_KINDS] = {
		"Syscalls", "Page faults",	    "Allocations",
		"Locks",    "Unsafe library calls", "Forbidden calls"
	};
	static const char *const scopes[SCOPE_COUNT] = { "in callbacks", "between callbacks",
							 "of the framework" };
	const struct cbt_snapshot *snapshot = page->snapshot;
	size_t count = 0, left_out;

	VEC_EACH(finding, &snapshot->findings)
		count += belongs(finding, part);
	if (!count)
		return;
	page_heading(page, long_text("%s %s", kinds[part.kind], scopes[part.scope]).text);
	left_out = page->brief && count > BRIEF_STACKS ? count - BRIEF_STACKS : 0;
	if (left_out)
		page_line(page, TONE_PLAIN,
			  "The costliest %d of %zu stacks; -f syscalls shows all.", BRIEF_STACKS,
			  count);
	for (size_t i = snapshot->findings.count; i--;) {
		if (!belongs(&snapshot->findings.items[i], part))
			continue;
		if (left_out)
			left_out--;
		else
			write_with_histogram(page, &snapshot->findings.items[i]);
	}
	if (part.kind == FINDING_SYSCALL)
		write_table(page->out, totals, part);
}

static void write_nothing_found(struct page *page)
{
	page_heading(page, "Syscalls in callbacks");
	if (page->snapshot->origin != ORIGIN_TRACE)
		page_line(page, TONE_PLAIN, "This kind of file does not record them.");
	else if (!(page->snapshot->audit & AUDIT_SYSCALLS))
		page_line(page, TONE_PLAIN, "They were not audited: add --audit syscalls.");
	else
		page_line(page, TONE_PLAIN, "None were seen.");
}

void write_findings(struct page *page)
{
	struct totals totals = { 0 };
	bool has_syscalls = false;

	page->out_of_memory |= !totals_build(&totals, page->snapshot, false);
	/* What matters most comes last: the syscalls in callbacks. */
	for (int scope = SCOPE_COUNT; scope--;)
		for (int kind = FINDING_KINDS; kind--;)
			write_part(page, &totals, (struct part){ kind, scope });
	VEC_EACH(total, &totals)
		has_syscalls |=
			belongs(total->commonest, (struct part){ FINDING_SYSCALL, SCOPE_CALLBACK });
	if (!has_syscalls && !page->brief)
		write_nothing_found(page);
	VEC_FREE(&totals);
}
