/* Reads the dynamic linker's choice for an IFUNC from the slots that it has filled in. */
#ifndef PROCESS_IFUNC_H
#define PROCESS_IFUNC_H

#include "process/process.h"

struct symbol;

/*
 * The implementation that the dynamic linker chose for the IFUNC symbol of MODULE, read from a
 * relocated slot. False if nothing is bound to it yet; see sites_find_implementations.
 */
bool process_resolve_ifunc(const struct process *process, struct module *module,
			   const struct symbol *symbol, uint64_t *address);

#endif
