#include "model/totals.h"

#include <string.h>

#define EVERYTHING (EVIDENCE_CALLS | EVIDENCE_FINDINGS | EVIDENCE_STACKS | EVIDENCE_PERCENTILES)

struct total_key {
	const char *name, *detail;
	int root;
	short kind, scope;
};

static int compare_totals(const void *first, const void *second)
{
	const struct total *a = first, *b = second;
	int cost = COMPARE(b->time_ns, a->time_ns) ?: COMPARE(b->count, a->count);

	return COMPARE(a->root, b->root) ?: cost ?: COMPARE(a->commonest, b->commonest);
}

static void add_finding(struct total *total, const struct finding *finding)
{
	if (!total->commonest || finding->count > total->commonest->count)
		total->commonest = finding;
	total->count += finding->count;
	total->blocked += finding->blocked;
	total->errors += finding->errors;
	total->time_ns += finding->duration.sum;
	total->stacks++;
}

bool totals_build(struct totals *totals, const struct cbt_snapshot *snapshot, bool by_root)
{
	struct table table = { 0 };
	bool complete = false;

	VEC_EACH(finding, &snapshot->findings) {
		const struct node *root =
			by_root ? snapshot_root_of(snapshot, finding->node) : NULL;
		struct total_key key = { finding->name, finding->detail, root ? root->id : NO_NODE,
					 (short)finding->kind, (short)finding->scope };
		struct total *total = table_get(&table, &key, sizeof(key), sizeof(*total));

		if (!total)
			goto out;
		total->root = key.root;
		add_finding(total, finding);
	}
	TABLE_EACH(struct total, total, &table) {
		struct total *copy = VEC_ADD(totals);

		if (!copy)
			goto out;
		*copy = *total;
	}
	VEC_SORT(totals, compare_totals);
	complete = true;
out:
	table_free(&table);
	return complete;
}

static const struct loss_kind {
	const char *reason;
	unsigned spoils;
	const char *meaning;
} loss_kinds[] = {
	{ "threads", EVERYTHING, "calls on more threads than can be followed" },
	{ "nodes", EVERYTHING, "calls that found the tree full" },
	{ "depth", EVERYTHING, "calls nested too deeply" },
	{ "probes", EVERYTHING, "probes that could not be placed" },
	{ "processes", EVERYTHING, "processes that could not be followed" },
	{ "syscalls", EVERYTHING, "syscalls for which the kernel skipped the tracer" },
	{ "graph_members", EVERYTHING, "servers, graphs and members that could not be followed" },
	{ "graph_events", EVERYTHING, "runs of a graph's members that were not reported" },
	{ "findings", EVIDENCE_FINDINGS, "findings that found their table full" },
	{ "faults", EVIDENCE_FINDINGS, "page faults for which the kernel skipped the tracer" },
	{ "unaudited_calls", EVIDENCE_FINDINGS, "calls that ran without the whole audit" },
	{ "cpu_events", EVIDENCE_FINDINGS, "times that a CPU ran unwatched after being offline" },
	{ "sound_cards", 0,
	  "times that sound cards were found whose xruns this kernel cannot show, for it has no "
	  "type information (BTF) on snd_pcm" },
	{ "periods", 0, "threads for which no period could be inferred" },
	{ "stacks", EVIDENCE_STACKS, "events counted without their stack" },
	{ "outer_frames", 0, "new stacks that were cut short, so as not to delay their thread" },
	{ "histogram_precision", EVIDENCE_PERCENTILES, "times counted in coarser buckets" },
	{ "late_details", 0, "late calls counted without their details" },
	{ "marks", 0, "marks that were dropped" },
	{ "samples", 0, "CPU samples that were dropped" },
	{ "clients", 0, "calls not charged to their client" },
};

static const struct loss_kind *find_loss_kind(const char *reason)
{
	for (size_t i = 0; reason && i < ARRAY_LENGTH(loss_kinds); i++)
		if (!strcmp(loss_kinds[i].reason, reason))
			return &loss_kinds[i];
	return NULL;
}

unsigned loss_spoils(const char *reason)
{
	const struct loss_kind *kind = find_loss_kind(reason);

	return kind ? kind->spoils : EVERYTHING;
}

const char *loss_meaning(const char *reason)
{
	const struct loss_kind *kind = find_loss_kind(reason);

	return kind ? kind->meaning : NULL;
}

unsigned snapshot_spoiled(const struct cbt_snapshot *snapshot)
{
	unsigned spoiled = 0;

	VEC_EACH(loss, &snapshot->losses)
		spoiled |= loss_spoils(loss->reason);
	return spoiled;
}
