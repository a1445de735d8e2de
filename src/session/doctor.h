/* What this kernel and these privileges allow, found by trying. */
#ifndef SESSION_DOCTOR_H
#define SESSION_DOCTOR_H

#include <stdbool.h>
#include <stdio.h>

/* False if this machine cannot trace. */
bool doctor_examine(FILE *out);

#endif
