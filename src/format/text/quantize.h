/* Histograms as DTrace prints them. */
#ifndef FORMAT_TEXT_QUANTIZE_H
#define FORMAT_TEXT_QUANTIZE_H

#include "format/text/page.h"

/* DTrace's quantize, or its lquantize if LINEAR and the options have a step. */
void write_histogram(struct page *page, const char *title, const struct cbt_hist *hist,
		     bool linear);

void write_quantize(struct page *page);

#endif
