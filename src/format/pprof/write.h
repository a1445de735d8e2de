#ifndef FORMAT_PPROF_WRITE_H
#define FORMAT_PPROF_WRITE_H

#include "format/format.h"

format_write_fn pprof_write;

#endif
