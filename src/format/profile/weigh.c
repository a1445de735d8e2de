#include "format/profile/weigh.h"

struct claim {
	uint64_t asked, seen; /* in all; by those served so far */
	uint64_t available, given;
};

enum claimant {
	BY_CHILDREN,
	BY_FINDINGS,
	BY_SAMPLES,
	CLAIMANTS
};

struct account {
	struct claim claims[CLAIMANTS];
};

static uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static uint64_t saturating_multiply(uint64_t a, uint64_t b)
{
	return b && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

/* Rounding the running total, not each share, makes the shares add up exactly. */
static uint64_t serve(struct claim *claim, uint64_t asked)
{
	uint64_t before = claim->given;

	claim->seen = saturating_add(claim->seen, asked);
	if (claim->asked)
		claim->given = (uint64_t)((unsigned __int128)claim->seen * claim->available /
					  claim->asked);
	return claim->given - before;
}

/* Returns the self time. */
static uint64_t open_account(struct account *account, uint64_t time)
{
	for (struct claim *claim = account->claims; claim < account->claims + CLAIMANTS; claim++) {
		claim->available = least(claim->asked, time);
		time -= claim->available;
	}
	return time;
}

static struct weights node_weights(const struct node *node)
{
	return (struct weights){ { node_count(node), node->duration.sum, node->oncpu.sum,
				   node->blocked_ns } };
}

static struct weights finding_weights(const struct cbt_snapshot *snapshot,
				      const struct finding *finding)
{
	uint64_t wall = finding->duration.sum, blocked = least(finding->blocked_ns, wall);
	/* A lock waits in a futex, whose own finding has that time. */
	bool timed_twice = finding->kind == FINDING_LOCK && (snapshot->audit & AUDIT_SYSCALLS);

	if (timed_twice || finding->kind == FINDING_ALLOC || finding->scope == SCOPE_BETWEEN ||
	    finding->node == NO_NODE)
		return (struct weights){ { finding->count } };
	return (struct weights){ { finding->count, wall, wall - blocked, blocked } };
}

static struct weights sample_weights(const struct cbt_snapshot *snapshot,
				     const struct sample *sample)
{
	uint64_t time = saturating_multiply(sample->count, snapshot->sample_period_ns);

	if (snapshot->origin == ORIGIN_FOLDED)
		return (struct weights){ { sample->count, time } };
	if (sample->node == NO_NODE)
		return (struct weights){ 0 };
	return (struct weights){ { 0, time, time } };
}

static bool add_entry(struct profile *profile, struct profile_entry entry)
{
	struct profile_entry *added = VEC_ADD(&profile->entries);

	if (added)
		*added = entry;
	return added;
}

/* With what each asks for. The nodes come first, so parents come before their claimants. */
static bool list_entries(struct profile *profile)
{
	const struct cbt_snapshot *snapshot = profile->snapshot;
	bool ok = true;

	VEC_EACH(node, &snapshot->nodes)
		ok = ok && add_entry(profile, (struct profile_entry){
						      .node = node->id,
						      .weights = node_weights(node),
					      });
	VEC_EACH(finding, &snapshot->findings)
		ok = ok && add_entry(profile, (struct profile_entry){
						      .node = finding->node,
						      .finding = finding,
						      .stack = finding->stack,
						      .weights = finding_weights(snapshot, finding),
					      });
	VEC_EACH(sample, &snapshot->samples)
		ok = ok && add_entry(profile, (struct profile_entry){
						      .node = sample->node,
						      .sample = sample,
						      .stack = sample->stack,
						      .weights = sample_weights(snapshot, sample),
					      });
	return ok;
}

/* A sample with the very stack of a timed finding fell inside it: that time is claimed already. */
static bool discount_samples(struct profile *profile)
{
	struct table timed = { 0 };
	bool ok = true;

	VEC_EACH(entry, &profile->entries) {
		uint64_t key[] = { (uintptr_t)entry->stack, (uint64_t)entry->node };
		uint64_t *of = entry->weights.of, *claimed, overlap;

		if (!entry->stack || !of[MEASURE_ONCPU])
			continue;
		if (entry->finding) {
			claimed = table_get(&timed, key, sizeof(key), sizeof(*claimed));
			if (claimed)
				*claimed = saturating_add(*claimed, of[MEASURE_ONCPU]);
			ok = ok && claimed;
		} else if ((claimed = table_find(&timed, key, sizeof(key)))) {
			overlap = least(*claimed, of[MEASURE_ONCPU]);
			of[MEASURE_WALL] -= overlap;
			of[MEASURE_ONCPU] -= overlap;
		}
	}
	table_free(&timed);
	return ok;
}

/* The claim that ENTRY is part of; NULL at the top, where time is not shared out. */
static struct claim *claim_of(const struct profile *profile, struct account *accounts,
			      const struct profile_entry *entry)
{
	enum claimant by = entry->finding ? BY_FINDINGS : entry->sample ? BY_SAMPLES : BY_CHILDREN;
	int payer = entry->node;

	if (by == BY_CHILDREN)
		payer = profile->snapshot->nodes.items[entry->node].parent;
	return payer == NO_NODE ? NULL : &accounts[payer].claims[by];
}

static bool share_out(struct profile *profile, enum measure measure)
{
	struct account *accounts = calloc(profile->snapshot->nodes.count + 1, sizeof(*accounts));

	if (!accounts)
		return false;
	VEC_EACH(entry, &profile->entries) {
		struct claim *claim = claim_of(profile, accounts, entry);

		if (claim)
			claim->asked = saturating_add(claim->asked, entry->weights.of[measure]);
	}
	VEC_EACH(entry, &profile->entries) {
		struct claim *claim = claim_of(profile, accounts, entry);
		uint64_t *time = &entry->weights.of[measure];

		if (claim)
			*time = serve(claim, *time);
		if (!entry->finding && !entry->sample)
			*time = open_account(&accounts[entry->node], *time);
	}
	free(accounts);
	return true;
}

bool profile_weigh(struct profile *profile)
{
	return list_entries(profile) && discount_samples(profile) &&
	       share_out(profile, MEASURE_WALL) && share_out(profile, MEASURE_ONCPU) &&
	       share_out(profile, MEASURE_BLOCKED);
}
