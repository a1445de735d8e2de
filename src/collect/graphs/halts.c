#include "collect/graphs/halts.h"

#include "base/clock.h"
#include "clocks/reader.h"

/* A stream with a deep buffer has cycles so far apart. */
#define LONGEST_PERIOD_NS (2 * SECOND)

static void count_halt(struct live_graph *graph, const struct live_member *driver, uint64_t end)
{
	uint64_t period = graph->rate ? frames_to_ns(graph->quantum, graph->rate) : 0;
	struct interval silence = { graph->last_cycle_at + period, end };
	struct kept_glitch kept = {
		.glitch = { graph->server == SERVER_PULSEAUDIO ? GLITCH_UNDERRUN : GLITCH_XRUN,
			    .at_ns = (int64_t)silence.from, .over_ns = interval_ns(silence),
			    .period_ns = period ?: 1, .heard = true }
	};
	struct kept_step step = books_step_of(driver);

	if (!interval_ns(silence))
		return;
	step.step.tid = (int)driver->thread.tid ?: graph->pid;
	step.step.start_ns = (int64_t)silence.from;
	step.step.wait_ns = interval_ns(silence);
	step.step.critical = true;
	graph->books->look_for_stop(graph->books->collector, graph->pid, step.step.tid,
				    silence.from, end);
	books_count_glitch(graph, NULL, &kept, &step);
	if (VEC_APPEND(&kept.steps, &step, 1))
		books_keep_glitch(graph, &kept);
	else
		graph->books->out_of_memory = true;
}

void books_count_halt(struct books *books, int pid, struct interval halt)
{
	VEC_EACH(each, &books->graphs) {
		struct live_graph *graph = *each;

		/* Otherwise it was idle, or has gone on, or waits for a member that was blamed. */
		if (graph->pid != pid || halt.from - graph->last_cycle_at > LONGEST_PERIOD_NS ||
		    graph->last_xrun_at > halt.from)
			continue;
		VEC_EACH(member, &graph->members)
			if ((*member)->is_driver)
				count_halt(graph, *member, halt.to);
	}
}
