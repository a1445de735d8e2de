#include "format/perfetto/glitches.h"

#include "diagnose/chain/links.h"
#include "format/decimal.h"
#include "model/graph_words.h"

struct member_key {
	const char *name;
	int graph, pid;
};

/* Members may share a thread, so each gets a number in place of one. 0 when out of memory. */
static int member_number(struct table *members, struct member_key key)
{
	int *number = table_get(members, &key, sizeof(key), sizeof(*number));

	if (number && !*number)
		*number = (int)members->count;
	return number ? *number : 0;
}

static void add_step(struct slices *slices, const struct thread_info *member,
		     const struct glitch *glitch, const struct glitch_step *step)
{
	int64_t began = step->start_ns + (int64_t)step->wait_ns;
	struct slice slice = { .track = TRACK_MEMBER, .glitch = glitch };

	slice.start_ns = step->start_ns;
	slice.duration_ns = step->wait_ns;
	slice.category = slice.name = "waiting";
	if (step->wait_ns)
		slices_add(slices, member, slice);
	slice.track = TRACK_USUAL;
	slice.start_ns = began;
	slice.duration_ns = step->usual_busy_ns;
	slice.category = slice.name = "usual";
	slices_add(slices, member, slice);
	slice.track = TRACK_MEMBER;
	slice.duration_ns = step->busy_ns;
	slice.category = step == glitch_culprit(glitch) ? "lost the time" : "member";
	slice.name = step->name;
	slice.step = step;
	slices_add(slices, member, slice);
}

static void add_cycle(struct slices *slices, const struct thread_info *graph,
		      const struct glitch *glitch)
{
	struct slice slice = { .track = TRACK_CYCLE, .glitch = glitch };

	slice.start_ns = glitch->at_ns - (int64_t)glitch->period_ns;
	slice.duration_ns = glitch->period_ns + glitch->over_ns;
	slice.category = "glitch";
	slice.name = glitch_nouns[glitch->kind];
	slices_add(slices, graph, slice);
	slice.start_ns = glitch->at_ns;
	slice.duration_ns = glitch->over_ns;
	slice.category = "deadline";
	slice.name = "past the deadline";
	slices_add(slices, graph, slice);
}

void glitches_add_slices(struct slices *slices, const struct cbt_snapshot *snapshot)
{
	struct table members = { 0 };

	/* So that the tracks are in the order of the graph. */
	for (int graph = 0; graph < (int)snapshot->graphs.count; graph++)
		VEC_EACH(member, &snapshot->graphs.items[graph].members)
			member_number(&members,
				      (struct member_key){ member->name, graph, member->pid });
	VEC_EACH(glitch, &snapshot->glitches) {
		struct thread_info track = { .pid = FIRST_SPARE_ID + glitch->graph };

		add_cycle(slices, &track, glitch);
		VEC_EACH(step, &glitch->path) {
			track.comm = step->name;
			track.tid = member_number(
				&members,
				(struct member_key){ step->name, glitch->graph, step->pid });
			slices->out_of_memory |= !track.tid;
			add_step(slices, &track, glitch, step);
		}
	}
	table_free(&members);
}

void glitch_write_arguments(struct emitter *json, const struct cbt_snapshot *snapshot,
			    const struct verdict *verdict, const struct slice *slice)
{
	const struct glitch *glitch = slice->glitch;
	const struct glitch_step *step = slice->step;
	const struct problem *problem = slice->track == TRACK_CYCLE
						? verdict_explanation_of(verdict, snapshot, glitch)
						: NULL;
	struct call wait = chain_as_call(&glitch->chain);

	if (slice->track == TRACK_CYCLE)
		emit_format_item(
			json, "what", "%s%s", time_of_day(snapshot, glitch->at_ns).text,
			glitch_sentence(&snapshot->graphs.items[glitch->graph], glitch).text);
	if (problem) {
		emit_text_item(json, "kind", problem->kind);
		emit_text_item(json, "blame", problem->blame.name);
	}
	if (!step)
		return;
	emit_text_item(json, "what", step_deed(step).text);
	emit_signed_item(json, "member_pid", step->pid);
	emit_signed_item(json, "member_tid", step->tid);
	emit_bool_item(json, "critical", step->critical);
	emit_item(json, "usual_wait_us");
	emit_word(json, decimal_text(step->usual_wait_ns, 3).text);
	if (step != glitch_culprit(glitch))
		return;
	emit_array_item(json, "why");
	for (size_t i = 0; i < wait.chain.count; i++)
		emit_text_item(json, NULL, link_sentence(snapshot, &wait, i).text);
	emit_close(json, ']');
}
