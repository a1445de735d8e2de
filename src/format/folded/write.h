#ifndef FORMAT_FOLDED_WRITE_H
#define FORMAT_FOLDED_WRITE_H

#include "format/format.h"

format_write_fn folded_write;

#endif
