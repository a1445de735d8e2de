#include "model/excuses.h"

const char *const node_hist_names[NODE_HIST_COUNT] = { "duration_ns", "oncpu_ns", "offcpu_count",
						       "interval_ns", "wakeup_ns" };

void excuses_free(struct excuses *excuses)
{
	VEC_EACH(excuse, &excuses->hists) {
		hist_free(&excuse->measured);
		hist_free(&excuse->without_tracer);
	}
	VEC_FREE(&excuses->hists);
}

static struct excuse *find(const struct excuses *excuses, enum cbt_node_hist of)
{
	VEC_EACH(excuse, &excuses->hists)
		if (excuse->of == of)
			return excuse;
	return NULL;
}

struct excuse *excuse_for(struct excuses *excuses, enum cbt_node_hist of)
{
	struct excuse *excuse = find(excuses, of) ?: VEC_ADD(&excuses->hists);

	if (excuse)
		excuse->of = of;
	return excuse;
}

bool excuses_merge(struct excuses *into, const struct excuses *from)
{
	into->late += from->late;
	VEC_EACH(excuse, &from->hists) {
		struct excuse *sum = excuse_for(into, excuse->of);

		if (!sum || !hist_merge(&sum->measured, &excuse->measured) ||
		    !hist_merge(&sum->without_tracer, &excuse->without_tracer))
			return false;
	}
	return true;
}

/* Once the largest or smallest value has gone, the next is known only as well as its bin. */
static bool subtract(const struct cbt_hist *whole, const struct cbt_hist *part,
		     struct cbt_hist *rest)
{
	const struct hist_bin *gone = part->bins.items;
	uint64_t count = 0;
	size_t next = 0;

	VEC_EACH(bin, &whole->bins) {
		uint64_t left = bin->count;

		while (next < part->bins.count && gone[next].value < bin->value)
			next++;
		if (next < part->bins.count && gone[next].value == bin->value)
			left -= gone[next].count < left ? gone[next].count : left;
		if (!hist_append_bin(rest, bin->value, left))
			return false;
		count += left;
	}
	if (count)
		hist_add_totals(rest, count,
				part->min > whole->min ? whole->min : rest->bins.items[0].value,
				part->max < whole->max
					? whole->max
					: rest->bins.items[rest->bins.count - 1].value,
				whole->sum > part->sum ? whole->sum - part->sum : 0);
	return true;
}

bool excuses_apply(const struct excuses *excuses, enum cbt_node_hist of,
		   const struct cbt_hist *measured, struct cbt_hist *own)
{
	const struct excuse *excuse = find(excuses, of);

	if (!excuse)
		return hist_merge(own, measured);
	return subtract(measured, &excuse->measured, own) &&
	       hist_merge(own, &excuse->without_tracer);
}
