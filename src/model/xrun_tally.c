#include "model/xrun_tally.h"

const char *const xrun_cause_names[XRUN_CAUSES] = { "unknown", "cpu",	"blocked",  "preempted",
						    "wakeup",  "steal", "overload", "chain" };

const char *xrun_tally_name(const xrun_tallies *tallies, const char *culprit)
{
	const char *known[MOST_CULPRITS];
	size_t count = 0;

	VEC_EACH(tally, tallies) {
		size_t place = 0;

		if (!text_compare(tally->culprit, culprit))
			return tally->culprit;
		while (place < count && text_compare(known[place], tally->culprit))
			place++;
		if (tally->culprit && place == count && count < MOST_CULPRITS)
			known[count++] = tally->culprit;
	}
	return culprit && count == MOST_CULPRITS ? OTHER_CULPRITS : culprit;
}

bool xrun_tally_add(xrun_tallies *tallies, struct xrun_tally tally)
{
	tally.culprit = xrun_tally_name(tallies, tally.culprit);
	VEC_EACH(other, tallies) {
		if (other->kind != tally.kind || other->cause != tally.cause ||
		    text_compare(other->culprit, tally.culprit))
			continue;
		other->count += tally.count;
		return true;
	}
	return VEC_APPEND(tallies, &tally, 1);
}

void xrun_tallies_merge(struct cbt_snapshot *snapshot, xrun_tallies *into, const xrun_tallies *from)
{
	VEC_EACH(original, from) {
		struct xrun_tally tally = *original;

		tally.culprit = snapshot_text(snapshot, tally.culprit);
		snapshot->out_of_memory |= !xrun_tally_add(into, tally);
	}
}
