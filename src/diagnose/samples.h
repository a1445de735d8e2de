/* Where the samples of a thread or a stage say that its time goes. */
#ifndef DIAGNOSE_SAMPLES_H
#define DIAGNOSE_SAMPLES_H

#include "diagnose/problem.h"

/* Sets the blame's module and function to those with most samples. */
void blame_sampled_code(struct problem *problem, const code_sample_list *samples);
double top_module_share(const code_sample_list *samples);

/* "81% in libx264.so (40% in me_search), 9% in libc.so.6"; NULL without samples. */
const char *samples_text(struct texts *texts, const code_sample_list *samples);

#endif
