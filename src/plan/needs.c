#include "plan/needs.h"

#include "plan/match.h"
#include "plan/spec.h"

/* A role that the kernel was not prepared for would be ignored in silence. */
#pragma GCC diagnostic error "-Wswitch-enum"

void needs_add_role(struct plan_needs *needs, enum probe_role role)
{
	needs->probes = true;
	switch (role) {
	case PROBE_ENTER:
	case PROBE_RETURN:
	case PROBE_ALLOC:
	case PROBE_LOCK:
		break;
	case PROBE_SCOPE_START:
	case PROBE_SCOPE_END:
	case PROBE_SCOPE_PERIOD:
		needs->scopes = needs->extras = true;
		break;
	case PROBE_BEGIN:
	case PROBE_END:
	case PROBE_MARK:
	case PROBE_WATCH_ARGS:
	case PROBE_WATCH_STACK:
		needs->extras = true;
		break;
	}
}

static void add_spec(struct plan_needs *needs, const struct spec_match *match)
{
	switch (match->spec->kind) {
	case SPEC_FUNCTION:
	case SPEC_ADDRESS:
		needs_add_role(needs, match->is_mark ? PROBE_MARK : PROBE_ENTER);
		needs->extras |= spec_reads_arguments(match->spec);
		break;
	case SPEC_SPAN:
	case SPEC_USDT:
		needs_add_role(needs, match->is_mark ? PROBE_MARK : PROBE_BEGIN);
		break;
	case SPEC_CYCLE:
		needs->waits = true;
		needs->threads |= match->implied;
		break;
	case SPEC_THREAD:
		needs->threads = true;
		break;
	}
}

struct plan_needs plan_needs(const struct plan *plan)
{
	struct plan_needs needs = { 0 };

	VEC_EACH(match, &plan->matches)
		add_spec(&needs, match);
	if (plan->options->audit_alloc)
		needs_add_role(&needs, PROBE_ALLOC);
	if (plan->options->audit_locks)
		needs_add_role(&needs, PROBE_LOCK);
	return needs;
}
