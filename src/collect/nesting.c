#include "collect/nesting.h"

#include "model/library_call.h"
#include "plan/unsafe_calls.h"

struct nesting {
	struct cbt_snapshot *snapshot;
	struct table sites; /* from a call_site to the probed_finding of what is called there */
};

static struct finding *finding_of(const struct nesting *nesting,
				  const struct probed_finding *probed)
{
	return &nesting->snapshot->findings.items[probed->finding];
}

/* Of two functions that were entered from one call site, whether ONE came first. */
static bool came_first(const struct nesting *nesting, const struct probed_finding *one,
		       const struct probed_finding *other)
{
	enum finding_kind kinds[] = { finding_of(nesting, one)->kind,
				      finding_of(nesting, other)->kind };

	if (one->may_jump != other->may_jump)
		return one->may_jump;
	return kinds[0] != kinds[1] ? kinds[0] > kinds[1] : one->site < other->site;
}

static void add_site(struct nesting *nesting, const struct probed_finding *probed)
{
	const struct finding *finding = finding_of(nesting, probed);
	const struct probed_finding **known;
	struct call_site site;

	if (!finding->stack || finding_frees_nothing(finding))
		return;
	/* Only the caller's frame, since the stacks may have been cut at different depths. */
	site = call_site_of(finding, stack_own_frame(finding->stack) + 1, 1);
	known = table_get(&nesting->sites, &site, sizeof(site), sizeof(void *));
	nesting->snapshot->out_of_memory |= !known;
	if (known && (!*known || came_first(nesting, probed, *known)))
		*known = probed;
}

/* Whether the frame at INDEX of INNER's stack belongs to the call that OUTER counts. */
static bool encloses(const struct nesting *nesting, const struct probed_finding *probed,
		     const struct finding *inner, size_t index)
{
	const struct finding *outer = finding_of(nesting, probed);
	const struct stack_frame *entry = &outer->stack->frames[stack_own_frame(outer->stack)];
	const struct stack_frame *frame = &inner->stack->frames[index];
	bool same_function = frame->function == entry->function && frame->module == entry->module;
	bool is_innermost = index == stack_own_frame(inner->stack);

	if ((!same_function && !probed->may_jump) ||
	    (inner->kind == outer->kind && is_innermost && frame->module == entry->module &&
	     frame->address == entry->address))
		return false;
	/* What the program's own code does is its own call, also when a library calls it back. */
	if (index < runtime_depth(inner->stack))
		return true;
	/* A library that is linked in statically. */
	return outer->kind != FINDING_FORBIDDEN && !runtime_depth(outer->stack) &&
	       (same_function || is_innermost);
}

static const char *outermost_call(const struct nesting *nesting, const struct finding *finding)
{
	for (size_t i = finding->stack ? finding->stack->count : 0; i--;) {
		const struct probed_finding **outer;
		struct call_site site;

		if (finding->stack->frames[i].inlined)
			continue;
		site = call_site_of(finding, i + 1, 1);
		outer = table_find(&nesting->sites, &site, sizeof(site));
		if (outer && encloses(nesting, *outer, finding, i))
			return finding_of(nesting, *outer)->name;
	}
	return NULL;
}

static void name_by_wrapper(struct cbt_snapshot *snapshot, struct finding *finding)
{
	const struct stack *stack = finding->stack;
	size_t own = stack_own_frame(stack);

	if (finding->kind == FINDING_LIBRARY && !text_compare(finding->name, NOISE_FUNCTION) &&
	    stack && own + 1 < stack->count &&
	    stack->frames[own + 1].module == stack->frames[own].module &&
	    !text_compare(stack->frames[own + 1].function, NOISE_WRAPPER))
		finding->name = snapshot_text(snapshot, NOISE_WRAPPER);
}

void nest_findings(struct cbt_snapshot *snapshot, const struct probed_findings *probed)
{
	struct nesting nesting = { snapshot, { 0 } };

	VEC_EACH(finding, &snapshot->findings)
		name_by_wrapper(snapshot, finding);
	VEC_EACH(each, &probed->list)
		add_site(&nesting, each);
	VEC_EACH(finding, &snapshot->findings)
		if (nesting.sites.count && finding->kind != FINDING_FAULT)
			finding->inside = outermost_call(&nesting, finding);
	/* They are not timed, so there is nothing to free. */
	VEC_KEEP(finding, &snapshot->findings,
		 finding->kind != FINDING_LIBRARY || !finding->inside);
	table_free(&nesting.sites);
}
