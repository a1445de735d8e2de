#ifndef FORMAT_CSV_WRITE_H
#define FORMAT_CSV_WRITE_H

#include "format/format.h"

format_write_fn csv_write;

#endif
