#include "plan/needs.h"

#include "plan/match.h"
#include "plan/spec.h"

void needs_add_role(struct plan_needs *needs, enum probe_role role)
{
	needs->roles |= 1U << role;
}

static void add_spec(struct plan_needs *needs, const struct spec_match *match)
{
	switch (match->spec->kind) {
	case SPEC_FUNCTION:
	case SPEC_ADDRESS:
		needs_add_role(needs, match->is_mark ? match_point_role(match) : PROBE_ENTER);
		needs->arguments |= spec_reads_arguments(match->spec);
		break;
	case SPEC_SPAN:
	case SPEC_USDT:
		needs_add_role(needs, match->is_mark ? PROBE_MARK : PROBE_BEGIN);
		needs->arguments |= spec_reads_arguments(match->spec);
		break;
	case SPEC_CYCLE:
		needs->waits = true;
		needs->threads |= match->implied;
		break;
	case SPEC_THREAD:
		needs->threads = true;
		break;
	case SPEC_SYSCALL:
		needs->syscalls = true;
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
	if (plan->options->audit_library) {
		needs_add_role(&needs, PROBE_LIBRARY);
		needs.arguments |= plan->options->audit_alloc;
	}
	return needs;
}
