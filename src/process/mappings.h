#ifndef PROCESS_MAPPINGS_H
#define PROCESS_MAPPINGS_H

#include "process/process.h"

/* From DIRECTORY, the /proc entry of a live thread. Returns 0, or an errno and changes nothing. */
int mappings_update(struct process *process, int directory);

#endif
