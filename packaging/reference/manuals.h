/* The options in Markdown and in roff, on standard output. */
#ifndef REFERENCE_MANUALS_H
#define REFERENCE_MANUALS_H

#include <stdbool.h>

/* A table of the options under HEADING. False if there is no such heading. */
bool print_markdown(const char *heading);

void print_roff(void);

#endif
