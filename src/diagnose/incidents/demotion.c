#include "diagnose/incidents/demotion.h"

#include "diagnose/incidents/delay.h"

const struct incident *find_demotion(const struct cbt_snapshot *snapshot, int tid, int64_t at_ns)
{
	const struct incident *found = NULL;

	INCIDENT_EACH(incident, snapshot)
		if (incident->kind == INCIDENT_DEMOTION && incident->tid == tid &&
		    incident->start_ns < at_ns && (!found || incident->start_ns > found->start_ns))
			found = incident;
	return found;
}

void tell_of_demotion(struct problem *problem, const struct stall *stall, int64_t at_ns)
{
	const struct incident *demotion =
		text_compare(problem->kind, "no_realtime")
			? NULL
			: find_demotion(stall->snapshot, problem->blame.tid, at_ns);

	if (!demotion)
		return;
	problem->summary = texts_format(
		stall->texts, "%s It had %s until %s, when %s took that away.", problem->summary,
		demotion->detail ?: "one", moment(demotion->start_ns).text,
		demotion->by_comm ? incident_author(demotion).text : "a thread that was not seen");
	problem->advice =
		text_compare(demotion->by_comm, "rtkit-daemon")
			? "Find out why the policy was taken away, and give it back (chrt)."
			: "rtkit takes every policy back when its own thread starves, as after "
			  "a suspend: restart the program, or run rtkit with --no-canary.";
	evidence_text(problem, "demoted_by", demotion->by_comm);
}
