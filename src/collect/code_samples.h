/* Samples added up by module, and by function where that is worth its cost. */
#ifndef COLLECT_CODE_SAMPLES_H
#define COLLECT_CODE_SAMPLES_H

#include "collect/builder.h"

/* COUNT samples in LEAF, of ALL that the list will have. With 0 for that, no function is named. */
void add_code_samples(struct builder *builder, code_sample_list *list, uint32_t leaf,
		      uint64_t count, uint64_t all);
void sort_code_samples(code_sample_list *list);

#endif
