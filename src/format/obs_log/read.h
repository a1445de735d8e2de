/* OBS's log: the profiler's two tables, and its counts of lost frames. */
#ifndef FORMAT_OBS_LOG_READ_H
#define FORMAT_OBS_LOG_READ_H

#include "format/format.h"

bool obs_log_detect(const char *head);
format_read_fn obs_log_read;

#endif
