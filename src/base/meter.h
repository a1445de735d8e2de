/*
 * Long work, as seen from outside: a thread of its own says how far it has come, even while one
 * step blocks, and any thread can ask for it to be given up.
 */
#ifndef BASE_METER_H
#define BASE_METER_H

#include <stdbool.h>
#include <stddef.h>

struct meter;

typedef void meter_show_fn(void *context, const char *line);

/* NULL with errno on failure. */
struct meter *meter_new(meter_show_fn *show, void *context);
void meter_free(struct meter *meter);

/*
 * Says that step DONE of TOTAL is next, in work that reads as "DOING NAME". False if the work is to
 * be given up. METER may be NULL.
 */
bool meter_step(struct meter *meter, const char *doing, const char *name, size_t done,
		size_t total);
/* The work is over for now. False if some of it was given up. */
bool meter_rest(struct meter *meter);

/* From now on, work that is not brief is given up. */
void meter_cancel(struct meter *meter);

#endif
