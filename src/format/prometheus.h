/*
 * Prometheus's text format. A series is known by the text of its labels, and all that gets the same
 * text is added up: so there are no duplicates, and threads that come and go add no series.
 */
#ifndef FORMAT_PROMETHEUS_H
#define FORMAT_PROMETHEUS_H

#include "format/format.h"

format_write_fn prometheus_write;

#endif
