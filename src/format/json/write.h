#ifndef FORMAT_JSON_WRITE_H
#define FORMAT_JSON_WRITE_H

#include "format/format.h"

format_write_fn json_write, capture_write;

#endif
