#include "diagnose/samples.h"

#define MODULES_TOLD 3
/* Far more than a trace records. The search among them is quadratic. */
#define MOST_SAMPLE_ROWS 512

struct module_samples {
	const char *module;
	double count;
	const struct code_samples *hottest; /* of its named functions; or NULL */
};

static struct module_samples samples_in(const code_sample_list *samples, const char *module)
{
	struct module_samples found = { .module = module };

	VEC_EACH(code, samples) {
		if (code->module != module)
			continue;
		found.count += (double)code->count;
		if (code->function && (!found.hottest || code->count > found.hottest->count))
			found.hottest = code;
	}
	return found;
}

/* Fills BEST with the modules that have most samples, and returns the count of all samples. */
static double rank_modules(const code_sample_list *samples,
			   struct module_samples best[MODULES_TOLD])
{
	double all = 0;

	if (samples->count > MOST_SAMPLE_ROWS)
		return 0;
	VEC_EACH(code, samples) {
		struct module_samples module = samples_in(samples, code->module);

		all += (double)code->count;
		for (int i = 0; code->module && i < MODULES_TOLD && best[i].module != code->module;
		     i++) {
			struct module_samples displaced = best[i];

			if (module.count > displaced.count) {
				best[i] = module;
				module = displaced;
			}
		}
	}
	return all;
}

void blame_sampled_code(struct problem *problem, const code_sample_list *samples)
{
	struct module_samples best[MODULES_TOLD] = { 0 };

	rank_modules(samples, best);
	problem->blame.module = best->module;
	/* A function with a sliver of a stripped module is not where the time goes. */
	if (best->hottest && (double)best->hottest->count * 4 >= best->count)
		problem->blame.function = best->hottest->function;
}

const char *samples_text(struct texts *texts, const code_sample_list *samples)
{
	struct module_samples best[MODULES_TOLD] = { 0 };
	double all = rank_modules(samples, best);
	struct long_text text = long_text("%s", "");

	for (int i = 0; i < MODULES_TOLD && best[i].count * 20 > all; i++) {
		long_text_add(&text, "%s%s in %.200s", i ? ", " : "",
			      share(best[i].count, all).text, best[i].module);
		if (best[i].hottest)
			long_text_add(&text, " (%s in %.200s)",
				      share((double)best[i].hottest->count, all).text,
				      best[i].hottest->function);
	}
	return *text.text ? texts_format(texts, "%s", text.text) : NULL;
}

double top_module_share(const code_sample_list *samples)
{
	struct module_samples best[MODULES_TOLD] = { 0 };
	double all = rank_modules(samples, best);

	return ratio(best->count, all);
}
