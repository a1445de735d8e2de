#include "format/text/write.h"

#include "format/text/bug.h"
#include "format/text/findings.h"
#include "format/text/late.h"
#include "format/text/notes.h"
#include "format/text/quantize.h"
#include "format/text/screen.h"
#include "format/text/stats.h"
#include "format/text/summary.h"
#include "format/text/tree.h"

static unsigned sections_with_content(const struct cbt_snapshot *snapshot)
{
	unsigned sections = SECTION_SUMMARY;

	if (snapshot->origin == ORIGIN_OBS_CSV)
		return SECTION_TREE;
	if (snapshot->origin == ORIGIN_OBS_LOG)
		return SECTION_TREE | SECTION_SUMMARY;
	VEC_EACH(node, &snapshot->nodes) {
		if (node->duration.count)
			sections |= SECTION_TREE | SECTION_QUANTIZE;
		if (node->by_key.count || node->by_client.count || node->has_bytes)
			sections |= SECTION_STATS;
	}
	if (snapshot->findings.count)
		sections |= SECTION_SYSCALLS;
	if (snapshot->late_calls.count)
		sections |= SECTION_LATE;
	return sections;
}

static void write_sections(struct page *page, unsigned sections)
{
	static const struct {
		enum section section;
		void (*write)(struct page *page);
	} writers[] = {
		{ SECTION_QUANTIZE, write_quantize }, { SECTION_SYSCALLS, write_findings },
		{ SECTION_LATE, write_late },	      { SECTION_TREE, write_tree },
		{ SECTION_STATS, write_stats },	      { SECTION_SUMMARY, write_summary },
		{ SECTION_BUG, write_bug_report },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(writers); i++)
		if (sections & writers[i].section)
			writers[i].write(page);
	write_caveats(page);
}

int text_write(const struct cbt_snapshot *snapshot, const struct cbt_render_options *options,
	       FILE *out, struct cbt_error *error)
{
	struct page page = { snapshot, options, out, .brief = !options->sections };
	unsigned sections = options->sections;

	if (!sections && (options->hists || options->linear.step))
		sections = sections_with_content(snapshot) | SECTION_QUANTIZE;
	if (snapshot->origin == ORIGIN_OBS_LOG && sections == SECTION_ALL)
		sections = sections_with_content(snapshot);
	if (snapshot->origin == ORIGIN_OBS_LOG && sections & ~sections_with_content(snapshot))
		return format_fail_log("histograms or the other sections", error);
	if (sections)
		write_sections(&page, sections);
	else if (options->length == LENGTH_SCREEN)
		write_screen(&page);
	else if (options->length == LENGTH_LINE)
		write_window(&page);
	else
		write_sections(&page, sections_with_content(snapshot));
	return page.out_of_memory ? fail_memory(error) : 0;
}
