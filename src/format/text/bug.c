#include "format/text/bug.h"

#include "format/text/summary.h"

#include <string.h>

#define MAX_THREADS 32
#define MAX_MODULES 16
#define UNKNOWN "not recorded"

static const char *setting(const struct page *page, const char *name)
{
	return machine_fact(page->snapshot, name) ?: UNKNOWN;
}

/* Only the first line under a label has it. */
static void write_field(struct page *page, const char *label, size_t index, struct long_text text)
{
	page_line(page, TONE_PLAIN, "%-11s %s", index ? "" : label, text.text);
}

static void write_verdict(struct page *page)
{
	struct verdict verdict = { 0 };

	page->out_of_memory |= !verdict_build(&verdict, page->snapshot);
	page_line(page, TONE_PLAIN, "Verdict: %s", status_words(verdict.status));
	page->out_of_memory |= !answer_write(page->snapshot, page_answer_line, page);
	VEC_EACH(sentence, &verdict.coverage.unchecked)
		page_line(page, TONE_PLAIN, "Unchecked: %s", *sentence);
	verdict_free(&verdict);
}

static void write_servers(struct page *page)
{
	size_t count = 0;

	VEC_EACH(graph, &page->snapshot->graphs) {
		struct long_text text =
			long_text("%s %s", server_titles[graph->server], graph->name ?: "");

		if (graph->rate)
			long_text_add(&text, ", quantum %" PRIu64 ", rate %" PRIu64 " Hz (%s)",
				      graph->quantum, graph->rate,
				      text_time(graph_period(graph)).text);
		write_field(page, "Server", count++, text);
	}
	if (!count)
		write_field(page, "Server", 0, long_text("none seen"));
	count = 0;
	VEC_EACH(pipeline, &page->snapshot->pipelines)
		write_field(page, "Pipeline", count++,
			    long_text("%s, %s", pipeline_titles[pipeline->kind],
				      counted(pipeline->stages.count, "stage").text));
}

struct thread_list {
	struct thread_info items[MAX_THREADS];
	size_t count;
	bool is_cut;
};

static void list_thread(struct thread_list *list, const struct thread_info *thread)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].pid == thread->pid && list->items[i].tid == thread->tid)
			return;
	if (list->count < MAX_THREADS)
		list->items[list->count++] = *thread;
	else
		list->is_cut = true;
}

static struct long_text thread_line(const struct page *page, const struct thread_info *thread)
{
	struct long_text text =
		long_text("%s (pid %d, tid %d): %s, priority %d", thread->comm ?: "?", thread->pid,
			  thread->tid, thread->policy ?: "unknown policy", thread->priority);

	if (thread->affinity) {
		const struct node *root = snapshot_node(page->snapshot, thread->node);

		long_text_add(&text, ", cores %s", thread->affinity);
		if (root && root->period_ns && !root->periods.count)
			long_text_add(&text, ", period %s", text_time(root->period_ns).text);
	}
	return text;
}

static void list_members(struct thread_list *list, const struct graph *graph)
{
	VEC_EACH(member, &graph->members)
		if (member->policy)
			list_thread(list, &(struct thread_info){ .pid = member->pid,
								 .tid = member->tid,
								 .comm = member->name,
								 .policy = member->policy,
								 .priority = member->priority });
}

static void write_threads(struct page *page)
{
	struct thread_list list = { 0 };

	VEC_EACH(thread, &page->snapshot->threads)
		list_thread(&list, thread);
	VEC_EACH(graph, &page->snapshot->graphs)
		list_members(&list, graph);
	VEC_EACH(glitch, &page->snapshot->glitches)
		if (glitch->chain.count)
			list_thread(&list, &glitch->chain.items[0].thread);
	for (size_t i = 0; i < list.count; i++)
		write_field(page, "Threads", i, thread_line(page, &list.items[i]));
	if (list.is_cut)
		write_field(page, "", 0, long_text("and more, which -f json shows"));
	else if (!list.count)
		write_field(page, "Threads", 0, long_text(UNKNOWN));
}

static void write_machine(struct page *page)
{
	static const char *const limits[] = { "rt_runtime_us", "rt_period_us",	 "fair_server",
					      "rlimit_rtprio", "rlimit_memlock", "rlimit_rttime" };
	size_t count = 0;

	write_field(page, "Kernel", 0,
		    long_text("%s, %s", setting(page, "kernel"), setting(page, "architecture")));
	write_field(page, "Cores", 0, long_text("%s", setting(page, "cpus")));
	write_field(page, "Preemption", 0,
		    long_text("%s%s", setting(page, "preempt"),
			      strcmp(setting(page, "preempt_rt"), "1") != 0
				      ? ""
				      : ", in a real-time kernel"));
	write_field(page, "Governor", 0, long_text("%s", setting(page, "governor")));
	for (size_t i = 0; i < ARRAY_LENGTH(limits); i++)
		if (machine_fact(page->snapshot, limits[i]))
			write_field(page, "Limits", count++,
				    long_text("%s %s", limits[i], setting(page, limits[i])));
	if (!count)
		write_field(page, "Limits", 0, long_text(UNKNOWN));
}

/* A file's name and build id tell its version. Its path might tell the user's name. */
static void write_versions(struct page *page)
{
	size_t count = 0;

	write_field(page, "Versions", 0, long_text("cbtrace %s", setting(page, "cbtrace")));
	VEC_EACH(module, &page->snapshot->modules)
		if (module->build_id && count++ < MAX_MODULES)
			write_field(page, "", 0,
				    long_text("%s, build id %s", module->name, module->build_id));
	if (count > MAX_MODULES)
		write_field(page, "", 0,
			    long_text("and %zu more, which -f json shows", count - MAX_MODULES));
}

void write_bug_report(struct page *page)
{
	page_heading(page, "For a bug report");
	if (page->snapshot->origin != ORIGIN_TRACE) {
		fputs("This kind of file records no verdict, threads or settings.\n", page->out);
		return;
	}
	write_target(page);
	page_break(page);
	write_verdict(page);
	page_break(page);
	write_servers(page);
	write_threads(page);
	write_machine(page);
	write_versions(page);
}
