#ifndef TARGET_MAPPINGS_H
#define TARGET_MAPPINGS_H

#include "target/process.h"

/* From DIRECTORY, the /proc entry of a live thread. Returns 0, or an errno and changes nothing. */
int mappings_update(struct process *process, int directory);

#endif
