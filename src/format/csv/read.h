#ifndef FORMAT_CSV_READ_H
#define FORMAT_CSV_READ_H

#include "format/format.h"

bool csv_detect(const char *head);
format_read_fn csv_read;

#endif
