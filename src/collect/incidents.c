#include "collect/incidents.h"

#include "model/meaning.h"
#include "process/threads.h"

#include <string.h>
#include <sys/param.h>

/* So many of the latest are kept in any case: their call may not have ended yet. */
#define RECENT_INCIDENTS 1024
#define MOST_INCIDENTS 8192
#define LONG_STOP_NS 100000000 /* it may explain a stream's delay, or a call that has not ended */
#define LOOKS_APART_NS 500000000

_Static_assert((int)INCIDENT_TYPES == (int)INCIDENT_KINDS, "BPF's types are the model's kinds");

static bool meets_any(const struct incident_facts *incident, const call_list *calls)
{
	VEC_EACH(call, calls) {
		const struct timing *timing = &call->record.timing;
		bool is_gap = call->record.kind == CALL_GAP;
		uint64_t start = is_gap ? timing->gap_start : timing->start;

		if (incident->end > start &&
		    incident->start < start + (is_gap ? timing->gap_ns : timing->ns))
			return true;
	}
	return false;
}

static bool is_stop(const struct incident_facts *incident)
{
	return incident->type >= SAW_STOP && incident->type <= SAW_FREEZER;
}

static bool matters(const struct accumulator *accumulator, const struct incident_facts *incident)
{
	return incident->type >= SAW_DEMOTION ||
	       (is_stop(incident) && incident->lost >= LONG_STOP_NS && !incident->of_bystander) ||
	       meets_any(incident, &accumulator->late) || meets_any(incident, &accumulator->slow) ||
	       meets_any(incident, &accumulator->stretches);
}

static bool explains_a_glitch(const struct books *books, const struct incident_facts *incident)
{
	if (!is_stop(incident) && incident->type != SAW_CPU_QUOTA)
		return false;
	for (enum book book = 0; book < BOOKS; book++)
		VEC_EACH(kept, &books->glitches[book]) {
			uint64_t due = kept->glitch.at_ns;

			if (incident->end + kept->glitch.period_ns > due &&
			    incident->start < due + kept->glitch.over_ns)
				return true;
		}
	return false;
}

/* A stop that lasts is found again at each look, and only its end names who is behind it. */
static bool extend_stop(struct accumulator *accumulator, const struct incident_record *record)
{
	const struct incident_facts *stop = &record->incident;

	if (!is_stop(stop) || stop->by.known)
		return false;
	VEC_EACH(kept, &accumulator->incidents) {
		struct incident_facts *known = &kept->incident;

		if (known->type != stop->type || known->by.known ||
		    kept->header.tid != record->header.tid || stop->start < known->start ||
		    stop->start > known->end + LOOKS_APART_NS)
			continue;
		known->end = MAX(known->end, stop->end);
		known->lost = known->end - known->start;
		return true;
	}
	return false;
}

void accumulator_add_incident(struct accumulator *accumulator, const struct books *books,
			      const struct incident_record *record)
{
	size_t count = accumulator->incidents.count;
	/* A thread that gives its policy up in every cycle must leave room for the rest. */
	bool is_repeated = false;

	if (extend_stop(accumulator, record))
		return;
	if (++accumulator->incidents_seen % RECENT_INCIDENTS == 0 && count > RECENT_INCIDENTS) {
		const struct incident_record *recent =
			accumulator->incidents.items + count - RECENT_INCIDENTS;

		VEC_KEEP(kept, &accumulator->incidents,
			 kept >= recent || matters(accumulator, &kept->incident) ||
				 explains_a_glitch(books, &kept->incident));
	}
	if (record->incident.type == SAW_DEMOTION)
		VEC_EACH(kept, &accumulator->incidents)
			is_repeated |= kept->incident.type == SAW_DEMOTION &&
				       kept->header.tid == record->header.tid &&
				       kept->incident.by.pid == record->incident.by.pid;
	if (!is_repeated &&
	    (accumulator->incidents.count < MOST_INCIDENTS || record->incident.type > SAW_DEMOTION))
		accumulator->out_of_memory |= !VEC_APPEND(&accumulator->incidents, record, 1);
}

static struct long_text detail_of(const struct incident_facts *facts)
{
	if (facts->signal)
		return long_text("SIG%s", sigabbrev_np(facts->signal) ?: "");
	if (facts->type != SAW_DEMOTION)
		return long_text("%.*s", (int)sizeof(facts->group), facts->group);
	return facts->priority ? long_text("%s %d", policy_name(facts->policy), facts->priority)
			       : long_text("%s", policy_name(facts->policy));
}

static void add_incident(struct builder *builder, const struct incident_record *record)
{
	struct incident *incident = NAMER_ADD(&builder->names, &builder->snapshot->incidents);
	const struct incident_facts *facts = &record->incident;
	struct long_text detail = detail_of(facts);
	struct thread_info by = { 0 };

	if (!incident)
		return;
	if (facts->by.known)
		by = name_thread(&builder->names, &facts->by);
	*incident = (struct incident){
		.kind = facts->type,
		.pid = (int)record->header.pid,
		.tid = (int)record->header.tid,
		.cpu = (int)facts->cpu,
		.start_ns = since_start(builder, facts->start),
		.duration_ns = facts->end - facts->start,
		.lost_ns = facts->lost,
		.detail = *detail.text ? snapshot_text(builder->snapshot, detail.text) : NULL,
		.limit_ns = facts->limit < TIME_MAX ? facts->limit : 0,
		.period_ns = facts->period,
		.by_pid = by.pid,
		.by_tid = by.tid,
		.by_comm = by.comm,
	};
}

/* Whoever ends a stop is no holder of anything that the call wanted. */
static void clear_inversions(struct call *calls, size_t count, const struct incident *stop)
{
	for (size_t i = 0; i < count; i++)
		if (calls[i].tid == stop->tid && calls[i].episode_start_ns == stop->start_ns)
			calls[i].priority_inversion = false;
}

static bool any_waited_for(const struct call *calls, size_t count, int tid)
{
	for (size_t i = 0; i < count; i++)
		if (call_waited_for(&calls[i], tid))
			return true;
	return false;
}

static bool belongs_in_report(const struct builder *builder, const struct incident_record *record)
{
	const struct cbt_snapshot *snapshot = builder->snapshot;
	const struct incident_facts *incident = &record->incident;
	int tid = (int)record->header.tid;

	if (incident->start > incident->end)
		return false;
	/* A wait for cbtrace is our doing, whatever held us up. */
	if (incident->of_bystander)
		return !is_tracer_pid(builder->recording, (pid_t)record->header.pid) &&
		       (any_waited_for(snapshot->late_calls.items, snapshot->late_calls.count,
				       tid) ||
			any_waited_for(snapshot->slowest_calls.items, snapshot->slowest_calls.count,
				       tid));
	return incident->type == SAW_CPU_QUOTA ||
	       (is_stop(incident) && builder->recording->books.chains.count) ||
	       matters(builder->recording->measured, incident);
}

void build_incidents(struct builder *builder)
{
	struct cbt_snapshot *snapshot = builder->snapshot;

	VEC_EACH(record, &builder->recording->measured->incidents)
		if (belongs_in_report(builder, record))
			add_incident(builder, record);
	VEC_EACH(stop, &snapshot->incidents) {
		if (!incident_is_stop(stop))
			continue;
		clear_inversions(snapshot->late_calls.items, snapshot->late_calls.count, stop);
		clear_inversions(snapshot->slowest_calls.items, snapshot->slowest_calls.count,
				 stop);
	}
}
