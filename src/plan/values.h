/* The values that options take. */
#ifndef PLAN_VALUES_H
#define PLAN_VALUES_H

#include "plan/options.h"

#define MAX_ARGUMENT 11

/* Digits only, in BASE 10 or 16. */
bool parse_unsigned(const char *text, int base, uint64_t *value);

/* See cbt_parse_time. */
int parse_time(const char *text, uint64_t *ns, struct cbt_error *error);
/* A time, or a rate: 30fps, 30000/1001fps, 50Hz. */
int parse_period(const char *text, uint64_t *ns, struct cbt_error *error);

/* "50%" as 0.5. */
bool parse_percentage(const char *text, double *share);

/* "arg2", "arg0:u64" or "ret". CHOICE comes with the default size and sign. */
bool parse_arg_choice(const char *text, struct arg_choice *choice);

#endif
