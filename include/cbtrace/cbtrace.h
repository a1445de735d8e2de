/* libcbtrace: all of it. Build with `pkg-config --cflags --libs cbtrace`. */
#ifndef CBTRACE_CBTRACE_H
#define CBTRACE_CBTRACE_H

#include <cbtrace/error.h>
#include <cbtrace/gate.h>
#include <cbtrace/report.h>
#include <cbtrace/snapshot.h>
#include <cbtrace/trace.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Such as "0.1.0". */
const char *cbt_version(void);

#ifdef __cplusplus
}
#endif
#endif
