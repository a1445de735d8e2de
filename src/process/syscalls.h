#ifndef PROCESS_SYSCALLS_H
#define PROCESS_SYSCALLS_H

#include <stdbool.h>

/* No number from here on has a name. */
#define SYSCALL_NAMES 512

/* NULL if unknown. COMPAT selects the numbers of the 32-bit ABI. */
const char *syscall_name(unsigned number, bool compat);

/* "WAIT", "WAKE", "LOCK_PI"...: the operation without its flags. NULL if unknown. */
const char *futex_operation_name(unsigned operation);

#endif
