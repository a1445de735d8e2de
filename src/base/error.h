#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <cbtrace/error.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* Each fills in ERROR, made printable, and returns -1. %m works. */
int fail(struct cbt_error *error, const char *format, ...) PRINTF_LIKE(2, 3);
int fail_usage(struct cbt_error *error, const char *format, ...) PRINTF_LIKE(2, 3);
int fail_memory(struct cbt_error *error);

#endif
