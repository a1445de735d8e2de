/* Fields may come in any order. Unknown ones are skipped, and missing ones are 0 or null. */
#ifndef FORMAT_JSON_READ_H
#define FORMAT_JSON_READ_H

#include "format/format.h"

bool json_detect(const char *head);
format_read_fn json_read;

#endif
