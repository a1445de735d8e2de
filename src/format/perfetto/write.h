#ifndef FORMAT_PERFETTO_WRITE_H
#define FORMAT_PERFETTO_WRITE_H

#include "format/format.h"

format_write_fn perfetto_write;

#endif
