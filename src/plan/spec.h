/* The SPEC of -c and --mark-on. */
#ifndef PLAN_SPEC_H
#define PLAN_SPEC_H

#include "plan/options.h"

#define SPEC_MAX_LENGTH 4096

/* A mark is one point: a function, an address or a single USDT probe. Frees SPEC on failure. */
int spec_parse(struct spec *spec, const char *text, bool is_mark, struct cbt_error *error);
bool spec_copy(struct spec *copy, const struct spec *spec);
void spec_free(struct spec *spec);

static inline bool spec_names_threads(const struct spec *spec)
{
	return spec->kind == SPEC_CYCLE || spec->kind == SPEC_THREAD;
}

/* The others are found in a file, and need probes. */
static inline bool spec_names_code(const struct spec *spec)
{
	return !spec_names_threads(spec) && spec->kind != SPEC_SYSCALL;
}

static inline bool spec_reads_arguments(const struct spec *spec)
{
	return spec->key.wanted || spec->client.wanted || spec->bytes.wanted ||
	       spec->instance.wanted;
}

#endif
