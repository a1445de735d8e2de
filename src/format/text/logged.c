#include "format/text/logged.h"

#include <sys/param.h>

/* What ran once is the start or the end of OBS. */
static bool repeats(const struct node *root)
{
	return root->logged.ran && root->logged.duration.min != root->logged.duration.max;
}

static void write_thread(struct page *page, const struct node *root)
{
	const struct logged_figures *logged = &root->logged;

	page_line(page, TONE_PLAIN, "%s: median %s, 99th percentile %s, worst %s", root->name,
		  text_time(logged->duration.median).text, text_time(logged->p99).text,
		  text_time(logged->duration.max).text);
	if (root->period_ns && logged->below < 100)
		page_line(page, TONE_WARNING, "  %s of its calls took its period of %s or longer.",
			  share(100 - logged->below, 100).text, text_time(root->period_ns).text);
}

void write_logged(struct page *page, size_t rows)
{
	const struct cbt_snapshot *snapshot = page->snapshot;
	size_t threads = 0, counts = snapshot->machine.count;

	CHILD_EACH(root, snapshot, NO_NODE)
		if (repeats(root) && threads++ < rows)
			write_thread(page, root);
	if (threads > rows)
		page_line(page, TONE_PLAIN, "And %s, which -f tree shows.",
			  counted(threads - rows, "more thread").text);
	if (counts && rows)
		page_break(page);
	for (size_t i = 0; i < MIN(counts, rows); i++)
		page_line(page, TONE_BAD, "%s", snapshot->machine.items[i].value);
	if (counts > rows)
		page_line(page, TONE_PLAIN, "And %s of lost frames, which -f summary shows.",
			  counted(counts - rows, "more count").text);
	page_break(page);
	fputs("An OBS log has only summary figures, so it gives no verdict, histograms, late\n"
	      "calls, stacks or other formats. For histograms, read the CSV of that run, in\n"
	      "OBS's profiler_data folder. For causes, trace OBS: sudo cbtrace -p obs\n",
	      page->out);
}
