#include "format/web/data_graphs.h"

#include "diagnose/chain/links.h"
#include "format/web/data.h"
#include "model/graph_words.h"

#define MAX_STEPS 64

static void write_times(struct emitter *json, const char *key, const struct cbt_hist *hist)
{
	emit_object_item(json, key);
	emit_unsigned_item(json, "count", hist->count);
	emit_unsigned_item(json, "p50", hist_percentile(hist, 50));
	emit_unsigned_item(json, "p99", hist_percentile(hist, 99));
	emit_unsigned_item(json, "max", hist->max);
	emit_close(json, '}');
}

static void write_graph(struct emitter *json, const struct graph *graph)
{
	emit_object_item(json, NULL);
	emit_text_item(json, "label", graph_label(graph).text);
	emit_text_item(json, "quantum", quantum_text(graph).text);
	emit_signed_item(json, "pid", graph->pid);
	emit_unsigned_item(json, "period", graph_period(graph));
	emit_unsigned_item(json, "cycles", graph->cycles);
	emit_unsigned_item(json, "xruns", graph->xruns);
	emit_unsigned_item(json, "unheard", graph->unheard);
	emit_bool_item(json, "fromScheduler", graph->from_scheduler);
	write_times(json, "duration", &graph->duration);
	emit_array_item(json, "members");
	VEC_EACH(member, &graph->members) {
		emit_object_item(json, NULL);
		emit_text_item(json, "name", member->name);
		emit_signed_item(json, "pid", member->pid);
		emit_bool_item(json, "driver", member->is_driver);
		emit_bool_item(json, "async", member->is_async);
		emit_unsigned_item(json, "blamed", member->blamed);
		write_times(json, "wait", &member->wait);
		write_times(json, "busy", &member->busy);
		emit_close(json, '}');
	}
	emit_close(json, ']');
	emit_close(json, '}');
}

static void write_step(struct emitter *json, const struct glitch *glitch,
		       const struct glitch_step *step)
{
	emit_object_item(json, NULL);
	emit_signed_item(json, "id", step - glitch->path.items);
	emit_text_item(json, "name", step->name);
	emit_text_item(json, "deed", step_deed(step).text);
	emit_signed_item(json, "start",
			 step->start_ns - glitch->at_ns + (int64_t)glitch->period_ns);
	emit_unsigned_item(json, "wait", step->wait_ns);
	emit_unsigned_item(json, "busy", step->busy_ns);
	emit_unsigned_item(json, "usualWait", step->usual_wait_ns);
	emit_unsigned_item(json, "usualBusy", step->usual_busy_ns);
	emit_signed_item(json, "wokenBy", step->woken_by);
	emit_bool_item(json, "critical", step->critical);
	emit_bool_item(json, "culprit", step == glitch_culprit(glitch));
	emit_close(json, '}');
}

/* Of a long cycle: the culprit, then those that its end waited for, then the earliest. */
static void write_steps(struct emitter *json, const struct glitch *glitch)
{
	size_t room[2] = { MAX_STEPS - (glitch->culprit != NO_STEP), 0 }; /* by `critical` */

	VEC_EACH(step, &glitch->path) {
		if (step->critical && step != glitch_culprit(glitch) && room[false]) {
			room[false]--;
			room[true]++;
		}
	}
	emit_array_item(json, "steps");
	VEC_EACH(step, &glitch->path) {
		if (step != glitch_culprit(glitch) && !room[step->critical])
			continue;
		room[step->critical] -= step != glitch_culprit(glitch);
		write_step(json, glitch, step);
	}
	emit_close(json, ']');
	emit_unsigned_item(json, "stepCount", glitch->path.count);
}

static void write_glitch(struct emitter *json, const struct cbt_snapshot *snapshot,
			 const struct verdict *verdict, const struct glitch *glitch)
{
	const struct problem *problem = verdict_explanation_of(verdict, snapshot, glitch);
	struct call wait = chain_as_call(&glitch->chain);

	emit_object_item(json, NULL);
	emit_signed_item(json, "graph", glitch->graph);
	emit_signed_item(json, "at", glitch->at_ns);
	emit_unsigned_item(json, "over", glitch->over_ns);
	emit_unsigned_item(json, "period", glitch->period_ns);
	emit_bool_item(json, "heard", glitch->heard);
	emit_format_item(json, "headline", "%s%s", time_of_day(snapshot, glitch->at_ns).text,
			 glitch_sentence(&snapshot->graphs.items[glitch->graph], glitch).text);
	emit_text_item(json, "kind", problem ? problem->kind : NULL);
	emit_text_item(json, "blame", problem ? problem->blame.name : NULL);
	emit_text_item(json, "advice", problem ? problem->advice : NULL);
	emit_bool_item(json, "atFault", verdict_blames_culprit(verdict, snapshot, glitch));
	write_steps(json, glitch);
	data_chain(json, snapshot, &wait);
	emit_close(json, '}');
}

void data_graphs(struct emitter *json, const struct cbt_snapshot *snapshot,
		 const struct verdict *verdict)
{
	emit_array_item(json, "graphs");
	VEC_EACH(graph, &snapshot->graphs)
		write_graph(json, graph);
	emit_close(json, ']');
	emit_array_item(json, "glitches");
	for (size_t i = 0; i < snapshot->glitches.count && i < DATA_MAX_CALLS; i++)
		write_glitch(json, snapshot, verdict, &snapshot->glitches.items[i]);
	emit_close(json, ']');
}
