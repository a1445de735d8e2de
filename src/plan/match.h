/* How each spec has fared, and finding those that name code: functions, addresses and spans. */
#ifndef PLAN_MATCH_H
#define PLAN_MATCH_H

#include "plan/modules.h"

/* One -c, --mark-on or --forbid, across all processes. */
struct spec_match {
	const struct spec *spec;
	bool is_mark;
	bool implied;	       /* the cycles that a preset, or having no options, stands for */
	bool found, found_end; /* the second for spans */
	bool literal[2];       /* a function has this very name, so it is no glob; by end */
	bool library_seen;
	int callback;	    /* of a span */
	VEC(int) functions; /* the callbacks of a function spec */
};

static inline bool match_is_complete(const struct spec_match *match)
{
	return match->found && (!match->spec->end || match->found_end);
}

/* Of a match that is a mark. */
static inline enum probe_role match_point_role(const struct spec_match *match)
{
	return match->spec->forbidden ? PROBE_FORBIDDEN : PROBE_MARK;
}

int match_add_modules(struct plan *plan, struct spec_match *match, const struct process *process,
		      const struct modules *fresh, struct cbt_error *error);

/* The one callback of a span or USDT pair, made when either end is first found. */
int match_span_callback(struct plan *plan, struct spec_match *match, struct module *module,
			struct cbt_error *error);

#endif
