#include "collect/code_samples.h"

#include "model/figures.h"

/* Naming reads a module's symbols, so it is kept for code that has this share of the samples. */
#define NAMED_SHARE 0.02

void add_code_samples(struct builder *builder, code_sample_list *list, uint32_t leaf,
		      uint64_t count, uint64_t all)
{
	const struct raw_stack *raw = &stack_of(&builder->recording->stacks, leaf)->raw;
	const struct stack *named =
		ratio(count, all) >= NAMED_SHARE ? builder_stack(builder, leaf) : NULL;
	struct code_samples code = { .count = count };

	if (raw->count)
		code.module = name_module(&builder->names, raw->frames[0].module);
	if (named)
		code.function = named->frames[named->count - 1].function;
	VEC_EACH(known, list) {
		if (known->module == code.module && known->function == code.function) {
			known->count += count;
			return;
		}
	}
	builder->snapshot->out_of_memory |= count && !VEC_APPEND(list, &code, 1);
}

static int by_count(const void *left, const void *right)
{
	const struct code_samples *a = left, *b = right;
	int order = COMPARE(b->count, a->count) ?: text_compare(a->module, b->module);

	return order ?: text_compare(a->function, b->function);
}

void sort_code_samples(code_sample_list *list)
{
	VEC_SORT(list, by_count);
}
