#include "format/text/samples.h"

struct place {
	const char *module, *function;
	uint64_t start; /* of a function without a name */
};

/* Samples whose innermost frame is there, and samples with any frame there. */
struct heat {
	struct place place;
	uint64_t self, total;
	const struct sample *counted; /* so that recursion counts once */
};

static int compare_heat(const void *first, const void *second)
{
	const struct heat *a = first, *b = second;
	int order = COMPARE(b->self, a->self) ?: COMPARE(b->total, a->total);

	return order ?: text_compare(a->place.module, b->place.module)
			?: text_compare(a->place.function, b->place.function) ?: COMPARE(a->place.start, b->place.start);
}

static bool add_sample(struct table *table, const struct sample *sample, bool by_function)
{
	static const struct stack_frame nowhere;
	const struct stack_frame *frames = sample->stack ? sample->stack->frames : &nowhere;

	for (size_t i = 0; i < (sample->stack ? sample->stack->count : 1); i++) {
		struct place place = { frames[i].module, by_function ? frames[i].function : NULL,
				       by_function && !frames[i].function
					       ? frames[i].address - frames[i].offset
					       : 0 };
		struct heat *heat = table_get(table, &place, sizeof(place), sizeof(*heat));

		if (!heat)
			return false;
		heat->place = place;
		heat->self += i ? 0 : sample->count;
		heat->total += heat->counted == sample ? 0 : sample->count;
		heat->counted = sample;
	}
	return true;
}

static struct long_text place_text(const struct place *place, bool by_function)
{
	if (!place->module)
		return long_text("%s", place->function ?: "[unknown]");
	if (!by_function)
		return long_text("%s", place->module);
	if (place->start)
		return long_text("%s`0x%" PRIx64, place->module, place->start);
	return long_text("%s`%s", place->module, place->function ?: "[no symbol]");
}

static void write_row(struct page *page, const struct heat *heat, uint64_t all, bool by_function)
{
	uint64_t period_ns = page->snapshot->sample_period_ns;

	fprintf(page->out, "  %5.1f%% %6.1f%% %9" PRIu64 "  ", 100 * ratio(heat->self, all),
		100 * ratio(heat->total, all), heat->self);
	if (period_ns)
		page_pad(page, text_time(heat->self * period_ns).text, 10);
	fprintf(page->out, "%s\n", place_text(&heat->place, by_function).text);
}

static void write_table(struct page *page, uint64_t all, size_t limit, bool by_function)
{
	VEC(struct heat) rows = { 0 };
	struct table table = { 0 };

	VEC_EACH(sample, &page->snapshot->samples)
		page->out_of_memory |= !add_sample(&table, sample, by_function);
	TABLE_EACH(struct heat, heat, &table) {
		struct heat *row;

		/* Callers that do nothing themselves would fill a short list. */
		if (!heat->self && by_function)
			continue;
		row = VEC_ADD(&rows);
		if (row)
			*row = *heat;
		page->out_of_memory |= !row;
	}
	VEC_SORT(&rows, compare_heat);
	/* Folded stacks often name no modules. */
	if (by_function || rows.count > 1 || (rows.count && rows.items[0].place.module)) {
		fprintf(page->out, "    self   total   samples  %s%s\n",
			page->snapshot->sample_period_ns ? "CPU time  " : "",
			by_function ? "function" : "module");
		for (size_t i = 0; i < rows.count && i < limit; i++)
			write_row(page, &rows.items[i], all, by_function);
		if (rows.count > limit)
			fprintf(page->out, "  and %zu more\n", rows.count - limit);
	}
	VEC_FREE(&rows);
	table_free(&table);
}

void write_samples(struct page *page, size_t limit)
{
	uint64_t all = 0;

	VEC_EACH(sample, &page->snapshot->samples)
		all += sample->count;
	if (!all)
		return;
	page_break(page);
	page_line(page, TONE_PLAIN, "Where %s fell%s:", counted(all, "sample").text,
		  page->snapshot->origin == ORIGIN_TRACE ? " inside callbacks" : "");
	write_table(page, all, limit, false);
	write_table(page, all, limit, true);
	if (page->snapshot->audit & (AUDIT_ALLOC | AUDIT_LOCKS))
		page_line(page, TONE_WARNING,
			  "  Allocators and locks include the cost of their probes: sample without "
			  "those audits.");
}
