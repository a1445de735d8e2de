#ifndef FORMAT_FOLDED_READ_H
#define FORMAT_FOLDED_READ_H

#include "format/format.h"

bool folded_detect(const char *head);
format_read_fn folded_read;

#endif
