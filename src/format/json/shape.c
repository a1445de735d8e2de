#include "format/json/shape.h"

#include "model/xrun_tally.h"

/* Each list of fields is about the struct that OWNER names at that point. */
#define AS(label, member, kind)                                                                    \
	.name = (label), .offset = offsetof(OWNER, member), .type = FIELD_##kind
#define MEMBER(member, kind) AS(#member, member, kind)
#define WHOLE(label, kind) .name = (label), .type = FIELD_##kind
#define SPELT(list) .names = (list), .name_count = ARRAY_LENGTH(list)
#define SHAPE(fields, layout)                                                                      \
	{                                                                                          \
		fields, ARRAY_LENGTH(fields), sizeof(OWNER), LAYOUT_##layout                       \
	}

#define OWNER struct hist_bin
static const struct field bin_fields[] = {
	{ MEMBER(value, WIDE) },
	{ MEMBER(count, FIGURE) },
};
static const struct shape bin_shape = SHAPE(bin_fields, TUPLE);

#undef OWNER
#define OWNER struct written_hist
static const struct field hist_fields[] = {
	{ AS("count", hist.count, FIGURE) },
	{ AS("min", hist.min, DURATION) },
	{ AS("max", hist.max, DURATION) },
	{ AS("sum", hist.sum, FIGURE) },
	{ MEMBER(p50, DURATION) },
	{ MEMBER(p99, DURATION) },
	{ MEMBER(log2, LIST), .shape = &bin_shape },
	{ AS("bins", hist.bins, LIST), .shape = &bin_shape },
};
const struct shape hist_shape = SHAPE(hist_fields, FLAT);

#undef OWNER
#define OWNER struct written_frame
static const struct field frame_fields[] = {
	{ AS("function", frame.function, TEXT) },
	{ AS("offset", frame.offset, WIDE) },
	{ AS("module", frame.module, TEXT) },
	{ AS("address", frame.address, WIDE) },
	{ AS("file", frame.file, TEXT) },
	{ AS("line", frame.line, LINE) },
	{ AS("inlined", frame.inlined, BOOL) },
	{ AS("returned", frame.returned, BOOL) },
	{ MEMBER(truncated, BOOL) },
};
const struct shape cut_frame_shape = SHAPE(frame_fields, FLAT);
/* Without "truncated", which few frames need. */
const struct shape frame_shape = { frame_fields, ARRAY_LENGTH(frame_fields) - 1, sizeof(OWNER),
				   LAYOUT_FLAT };

#undef OWNER
#define OWNER struct process_info
static const struct field process_fields[] = {
	{ MEMBER(pid, INT) },
	{ MEMBER(comm, TEXT) },
	{ MEMBER(name, TEXT) },
};
const struct shape process_shape = SHAPE(process_fields, FLAT);

#undef OWNER
#define OWNER struct module_info
static const struct field module_fields[] = {
	{ MEMBER(name, NAME) },
	{ MEMBER(path, TEXT) },
	{ MEMBER(build_id, TEXT) },
};
static const struct shape module_shape = SHAPE(module_fields, FLAT);

#undef OWNER
#define OWNER struct row
static const struct field key_fields[] = {
	{ WHOLE("key", KEY) },	   { WHOLE("label", LABEL) }, { MEMBER(other, BOOL) },
	{ MEMBER(count, FIGURE) }, { MEMBER(bytes, WIDE) },   { AS("duration_ns", duration, HIST) },
};
static const struct shape key_shape = SHAPE(key_fields, OBJECT);

static const struct field client_fields[] = {
	{ WHOLE("client", CLIENT) },
	{ WHOLE("label", LABEL) },
	{ MEMBER(other, BOOL) },
	{ MEMBER(closed, BOOL) },
	{ MEMBER(count, FIGURE) },
	{ MEMBER(bytes, WIDE) },
	{ AS("duration_ns", duration, HIST) },
};
static const struct shape client_shape = SHAPE(client_fields, OBJECT);

#undef OWNER
#define OWNER struct period_shares
static const struct field shares_fields[] = {
	{ MEMBER(exact, BOOL) },
	{ MEMBER(below, FIGURE) },
	{ MEMBER(lower, FIGURE) },
	{ MEMBER(higher, FIGURE) },
};
static const struct shape shares_shape = SHAPE(shares_fields, FLAT);

#undef OWNER
#define OWNER struct series_bin
static const struct field series_bin_fields[] = {
	{ MEMBER(count, FIGURE) },
	{ MEMBER(sum, FIGURE) },
	{ MEMBER(max, DURATION) },
	{ MEMBER(late, FIGURE) },
};
static const struct shape series_bin_shape = SHAPE(series_bin_fields, TUPLE);

#undef OWNER
#define OWNER struct series
static const struct field series_fields[] = {
	{ MEMBER(bin_ns, DURATION) },
	{ MEMBER(bins, LIST), .shape = &series_bin_shape },
};
static const struct shape series_shape = SHAPE(series_fields, FLAT);

#undef OWNER
#define OWNER struct period_group
static const struct field period_fields[] = {
	{ MEMBER(period_ns, DURATION) },
	{ MEMBER(count, FIGURE) },
	{ MEMBER(sum_ns, FIGURE) },
	{ MEMBER(max_ns, DURATION) },
};
static const struct shape period_shape = SHAPE(period_fields, FLAT);

#undef OWNER
#define OWNER struct excuse
static const struct field excuse_fields[] = {
	{ MEMBER(of, ENUM), SPELT(node_hist_names) },
	{ MEMBER(measured, HIST) },
	{ MEMBER(without_tracer, HIST) },
};
static const struct shape excuse_shape = SHAPE(excuse_fields, OBJECT);

#undef OWNER
#define OWNER struct excuses
static const struct field excuses_fields[] = {
	{ MEMBER(late, FIGURE) },
	{ MEMBER(hists, LIST), .shape = &excuse_shape },
};
static const struct shape excuses_shape = SHAPE(excuses_fields, OBJECT);

#undef OWNER
#define OWNER struct plugin
static const struct field plugin_fields[] = {
	{ MEMBER(format, NAME) },
	{ MEMBER(id, TEXT) },
	{ MEMBER(name, NAME) },
	{ MEMBER(instance, INT) },
};
static const struct shape plugin_shape = SHAPE(plugin_fields, FLAT);

#undef OWNER
#define OWNER struct plugin_code
static const struct field plugin_code_fields[] = {
	{ MEMBER(module, NAME) },      { MEMBER(start, WIDE) },
	{ MEMBER(size, WIDE) },	       { AS("format", plugin.format, NAME) },
	{ AS("id", plugin.id, TEXT) }, { AS("name", plugin.name, NAME) },
};
static const struct shape plugin_code_shape = SHAPE(plugin_code_fields, FLAT);

#undef OWNER
#define OWNER struct node
static const struct field node_fields[] = {
	{ MEMBER(id, NODE) },
	{ MEMBER(name, NAME) },
	{ MEMBER(module, TEXT) },
	{ MEMBER(instance, TEXT) },
	{ MEMBER(plugin, OPTIONAL), .shape = &plugin_shape },
	{ MEMBER(pid, INT) },
	{ MEMBER(kind, ENUM), SPELT(node_kind_names) },
	{ MEMBER(named, BOOL) },
	{ MEMBER(spare, BOOL) },
	{ WHOLE("count", NODE_COUNT) },
	{ MEMBER(abandoned, FIGURE) },
	{ MEMBER(untimed, FIGURE) },
	{ MEMBER(untimed_audited, FIGURE) },
	{ MEMBER(in_flight, FIGURE) },
	{ AS("duration_ns", duration, HIST) },
	{ AS("oncpu_ns", oncpu, HIST) },
	{ MEMBER(offcpu_count, HIST) },
	{ AS("interval_ns", interval, HIST) },
	{ AS("wakeup_ns", wakeup, HIST) },
	{ MEMBER(period_ns, DURATION) },
	{ AS("period_inferred", period_source, INFERRED) },
	{ MEMBER(period_source, ENUM), SPELT(period_source_names) },
	{ MEMBER(periods, LIST), .shape = &period_shape },
	{ AS("period_shares", shares, OBJECT), .shape = &shares_shape },
	{ MEMBER(deadline_ns, DURATION) },
	{ MEMBER(late, FIGURE) },
	{ MEMBER(late_by_cause, CAUSES) },
	{ MEMBER(gaps, FIGURE) },
	{ MEMBER(blocked_ns, FIGURE) },
	{ MEMBER(migrations, FIGURE) },
	{ MEMBER(overhead_ns, DURATION) },
	{ MEMBER(excused, OBJECT), .shape = &excuses_shape },
	{ MEMBER(withdrawn, BOOL) },
	{ MEMBER(serves_network, BOOL) },
	{ MEMBER(has_bytes, BOOL) },
	{ MEMBER(bytes, WIDE) },
	{ MEMBER(keys_signed, BOOL) },
	{ MEMBER(by_key, LIST), .shape = &key_shape },
	{ MEMBER(by_client, LIST), .shape = &client_shape },
	{ MEMBER(series, OBJECT), .shape = &series_shape },
	{ WHOLE("children", CHILDREN) },
};
const struct shape node_shape = SHAPE(node_fields, OBJECT);

#undef OWNER
#define OWNER struct finding
static const struct field finding_fields[] = {
	{ MEMBER(kind, ENUM), SPELT(finding_kind_names) },
	{ MEMBER(name, NAME) },
	{ MEMBER(detail, TEXT) },
	{ MEMBER(inside, TEXT) },
	{ MEMBER(node, NODE) },
	{ MEMBER(scope, ENUM), SPELT(scope_names) },
	{ MEMBER(count, FIGURE) },
	{ MEMBER(blocked, FIGURE) },
	{ MEMBER(errors, FIGURE) },
	{ MEMBER(blocked_ns, FIGURE) },
	{ AS("duration_ns", duration, HIST) },
	{ MEMBER(stack, STACK) },
};
static const struct shape finding_shape = SHAPE(finding_fields, OBJECT);

#undef OWNER
#define OWNER struct sample
static const struct field sample_fields[] = {
	{ MEMBER(node, NODE) },
	{ MEMBER(count, FIGURE) },
	{ MEMBER(stack, STACK) },
};
static const struct shape sample_shape = SHAPE(sample_fields, OBJECT);

#undef OWNER
#define OWNER struct thread_info
static const struct field thread_fields[] = {
	{ MEMBER(pid, INT) },	  { MEMBER(tid, INT) },	     { MEMBER(comm, TEXT) },
	{ MEMBER(policy, TEXT) }, { MEMBER(priority, INT) }, { MEMBER(affinity, TEXT) },
	{ MEMBER(node, NODE) },
};
static const struct shape thread_shape = SHAPE(thread_fields, FLAT);

#undef OWNER
#define OWNER struct code_samples
static const struct field code_samples_fields[] = {
	{ MEMBER(module, TEXT) },
	{ MEMBER(function, TEXT) },
	{ MEMBER(count, FIGURE) },
};
static const struct shape code_samples_shape = SHAPE(code_samples_fields, FLAT);

#undef OWNER
#define OWNER struct wait_link
static const struct field link_fields[] = {
	{ AS("pid", thread.pid, INT) },
	{ AS("tid", thread.tid, INT) },
	{ AS("comm", thread.comm, TEXT) },
	{ AS("policy", thread.policy, TEXT) },
	{ AS("priority", thread.priority, INT) },
	{ MEMBER(inherited_priority, INT) },
	{ MEMBER(kernel_thread, BOOL) },
	{ MEMBER(is_tracer, BOOL) },
	{ MEMBER(state, ENUM), SPELT(link_state_names) },
	{ AS("running_ns", ns[LINK_RUNNING], DURATION) },
	{ AS("ready_ns", ns[LINK_READY], DURATION) },
	{ AS("asleep_ns", ns[LINK_ASLEEP], DURATION) },
	{ MEMBER(worked_ns, DURATION) },
	{ MEMBER(timeouts, FIGURE) },
	{ MEMBER(was_asked, BOOL) },
	{ MEMBER(was_inferred, BOOL) },
	{ MEMBER(detail, TEXT) },
	{ MEMBER(woken_by, TEXT) },
	{ MEMBER(samples, FIGURE) },
	{ MEMBER(kernel_samples, FIGURE) },
	{ MEMBER(stack, STACK) },
	{ MEMBER(kernel_stack, STACK) },
	{ MEMBER(wake_stack, STACK) },
};
static const struct shape link_shape = SHAPE(link_fields, OBJECT);

#undef OWNER
#define OWNER struct thread_stall
static const struct field thread_stall_fields[] = {
	{ MEMBER(start_ns, TIME) },   { MEMBER(duration_ns, DURATION) },
	{ MEMBER(cpu_ns, DURATION) }, { MEMBER(ready_ns, DURATION) },
	{ MEMBER(resumed_ns, TIME) }, { MEMBER(waker, INT) },
	{ MEMBER(requests, FIGURE) }, { MEMBER(requests_due, FIGURE) },
};
static const struct shape thread_stall_shape = SHAPE(thread_stall_fields, FLAT);

#undef OWNER
#define OWNER struct thread_activity
static const struct field activity_fields[] = {
	{ MEMBER(pid, INT) },
	{ MEMBER(tid, INT) },
	{ MEMBER(comm, NAME) },
	{ MEMBER(policy, TEXT) },
	{ MEMBER(priority, INT) },
	{ MEMBER(run_ns, DURATION) },
	{ MEMBER(observed_ns, DURATION) },
	{ MEMBER(cpu_ns, DURATION) },
	{ MEMBER(ready_ns, DURATION) },
	{ MEMBER(saturated_ns, DURATION) },
	{ MEMBER(main_wait, TEXT) },
	{ MEMBER(rounds, FIGURE) },
	{ MEMBER(steady_rounds, FIGURE) },
	{ MEMBER(period_ns, DURATION) },
	{ MEMBER(waker, INT) },
	{ MEMBER(rounds_by_waker, FIGURE) },
	{ MEMBER(backlogged, BOOL) },
	{ MEMBER(producer, INT) },
	{ MEMBER(wait_stack, STACK) },
	{ MEMBER(samples, LIST), .shape = &code_samples_shape },
	{ MEMBER(stall_count, FIGURE) },
	{ MEMBER(stalls, LIST), .shape = &thread_stall_shape },
	{ MEMBER(stall_chain, LIST), .shape = &link_shape },
	{ MEMBER(hung, BOOL) },
};
static const struct shape activity_shape = SHAPE(activity_fields, OBJECT);

#undef OWNER
#define OWNER struct span
static const struct field span_fields[] = {
	{ MEMBER(kind, ENUM), SPELT(span_kind_names) },
	{ MEMBER(start_ns, TIME) },
	{ MEMBER(duration_ns, DURATION) },
	{ MEMBER(name, TEXT) },
	{ MEMBER(node, NODE) },
};
static const struct shape span_shape = SHAPE(span_fields, FLAT);

#undef OWNER
#define OWNER struct hot_spot
static const struct field hot_spot_fields[] = {
	{ MEMBER(count, FIGURE) },
	{ MEMBER(usual_share, SHARE) },
	{ MEMBER(spinning, FIGURE) },
	{ MEMBER(stack, STACK) },
};
static const struct shape hot_spot_shape = SHAPE(hot_spot_fields, OBJECT);

#undef OWNER
#define OWNER struct call
static const struct field culprit_fields[] = {
	{ AS("pid", culprit.pid, INT) },	   { AS("tid", culprit.tid, INT) },
	{ AS("comm", culprit.comm, TEXT) },	   { AS("policy", culprit.policy, TEXT) },
	{ AS("priority", culprit.priority, INT) }, { AS("stack", culprit_stack, STACK) },
};
const struct shape culprit_shape = SHAPE(culprit_fields, OBJECT);

static const struct field call_fields[] = {
	{ MEMBER(node, NODE) },
	{ MEMBER(tid, INT) },
	{ MEMBER(cpu, INT) },
	{ MEMBER(policy, TEXT) },
	{ MEMBER(priority, INT) },
	{ MEMBER(start_ns, TIME) },
	{ MEMBER(duration_ns, DURATION) },
	{ MEMBER(deadline_ns, DURATION) },
	{ MEMBER(cause, ENUM), SPELT(cause_names) },
	{ AS("breakdown_ns", breakdown, CAUSES) },
	{ MEMBER(tracer_ns, DURATION) },
	{ MEMBER(tracer_cause, ENUM), SPELT(tracer_cause_names) },
	{ MEMBER(detail, TEXT) },
	{ MEMBER(episode_start_ns, TIME) },
	{ MEMBER(episode_ns, DURATION) },
	{ MEMBER(stack, STACK) },
	{ WHOLE("culprit", CULPRIT) },
	{ MEMBER(culprit_is_tracer, BOOL) },
	{ MEMBER(woken_by, TEXT) },
	{ MEMBER(priority_inversion, BOOL) },
	{ MEMBER(throttled, BOOL) },
	{ MEMBER(minor_faults, FIGURE) },
	{ MEMBER(major_faults, FIGURE) },
	{ MEMBER(chain, LIST), .shape = &link_shape },
	{ MEMBER(hot_spots, LIST), .shape = &hot_spot_shape },
	{ MEMBER(spans, LIST), .shape = &span_shape },
	{ MEMBER(spans_cut, BOOL) },
};
static const struct shape call_shape = SHAPE(call_fields, OBJECT);

#undef OWNER
#define OWNER struct open_call
static const struct field open_call_fields[] = {
	{ MEMBER(node, NODE) },	       { MEMBER(tid, INT) },	 { MEMBER(age_ns, DURATION) },
	{ MEMBER(waiting_in, TEXT) },  { MEMBER(stack, STACK) }, { MEMBER(holder_tid, INT) },
	{ MEMBER(holder_comm, TEXT) },
};
static const struct shape open_call_shape = SHAPE(open_call_fields, OBJECT);

#undef OWNER
#define OWNER struct incident
static const struct field incident_fields[] = {
	{ MEMBER(kind, ENUM), SPELT(incident_kind_names) },
	{ MEMBER(pid, INT) },
	{ MEMBER(tid, INT) },
	{ MEMBER(cpu, INT) },
	{ MEMBER(start_ns, TIME) },
	{ MEMBER(duration_ns, DURATION) },
	{ MEMBER(lost_ns, DURATION) },
	{ MEMBER(detail, TEXT) },
	{ MEMBER(limit_ns, DURATION) },
	{ MEMBER(period_ns, DURATION) },
	{ MEMBER(by_pid, INT) },
	{ MEMBER(by_tid, INT) },
	{ MEMBER(by_comm, TEXT) },
};
static const struct shape incident_shape = SHAPE(incident_fields, FLAT);

#undef OWNER
#define OWNER struct graph_member
static const struct field member_fields[] = {
	{ MEMBER(name, NAME) },
	{ MEMBER(pid, INT) },
	{ MEMBER(node, NODE) },
	{ AS("driver", is_driver, BOOL) },
	{ AS("async", is_async, BOOL) },
	{ AS("wait_ns", wait, HIST) },
	{ AS("busy_ns", busy, HIST) },
	{ MEMBER(blamed, FIGURE) },
	{ MEMBER(tid, INT) },
	{ MEMBER(policy, TEXT) },
	{ MEMBER(priority, INT) },
};
static const struct shape member_shape = SHAPE(member_fields, OBJECT);

#undef OWNER
#define OWNER struct xrun_tally
static const struct field tally_fields[] = {
	{ MEMBER(culprit, TEXT) },
	{ MEMBER(kind, ENUM), SPELT(glitch_kind_names) },
	{ MEMBER(cause, ENUM), SPELT(xrun_cause_names) },
	{ MEMBER(count, FIGURE) },
};
static const struct shape tally_shape = SHAPE(tally_fields, FLAT);

#undef OWNER
#define OWNER struct graph
static const struct field graph_fields[] = {
	{ MEMBER(server, ENUM), SPELT(server_names) },
	{ MEMBER(name, NAME) },
	{ MEMBER(pid, INT) },
	{ MEMBER(rate, FIGURE) },
	{ MEMBER(quantum, FIGURE) },
	{ MEMBER(cycles, FIGURE) },
	{ MEMBER(xruns, FIGURE) },
	{ MEMBER(unheard, FIGURE) },
	{ MEMBER(missed_cycles, FIGURE) },
	{ MEMBER(from_scheduler, BOOL) },
	{ AS("duration_ns", duration, HIST) },
	{ MEMBER(members, LIST), .shape = &member_shape },
	{ AS("by_culprit", tallies, LIST), .shape = &tally_shape },
};
static const struct shape graph_shape = SHAPE(graph_fields, OBJECT);

#undef OWNER
#define OWNER struct glitch_step
static const struct field step_fields[] = {
	{ MEMBER(name, NAME) },
	{ MEMBER(pid, INT) },
	{ MEMBER(tid, INT) },
	{ MEMBER(start_ns, TIME) },
	{ MEMBER(wait_ns, DURATION) },
	{ MEMBER(busy_ns, DURATION) },
	{ MEMBER(usual_wait_ns, DURATION) },
	{ MEMBER(usual_busy_ns, DURATION) },
	{ MEMBER(woken_by, INDEX) },
	{ MEMBER(critical, BOOL) },
};
static const struct shape step_shape = SHAPE(step_fields, FLAT);

#undef OWNER
#define OWNER struct glitch
static const struct field glitch_fields[] = {
	{ MEMBER(kind, ENUM), SPELT(glitch_kind_names) },
	{ MEMBER(graph, INDEX) },
	{ MEMBER(at_ns, TIME) },
	{ MEMBER(over_ns, DURATION) },
	{ MEMBER(period_ns, DURATION) },
	{ WHOLE("problem", PROBLEM) },
	{ MEMBER(heard, BOOL) },
	{ MEMBER(culprit, INDEX) },
	{ MEMBER(stolen_ns, DURATION) },
	{ MEMBER(path, LIST), .shape = &step_shape },
	{ MEMBER(chain, LIST), .shape = &link_shape },
};
static const struct shape glitch_shape = SHAPE(glitch_fields, OBJECT);

#undef OWNER
#define OWNER struct pipeline_stage
static const struct field pipeline_stage_fields[] = {
	{ MEMBER(name, NAME) },
	{ MEMBER(role, ENUM), SPELT(stage_role_names) },
	{ MEMBER(node, NODE) },
	{ MEMBER(tid, INT) },
	{ MEMBER(calls, FIGURE) },
	{ MEMBER(own_ns, DURATION) },
	{ MEMBER(cpu_ns, DURATION) },
	{ MEMBER(blocked_ns, DURATION) },
	{ MEMBER(longest_ns, DURATION) },
	{ MEMBER(overtime_ns, DURATION) },
	{ MEMBER(active_from_ns, TIME) },
	{ MEMBER(active_ns, DURATION) },
	{ MEMBER(media_ns, DURATION) },
	{ MEMBER(input_wait_ns, DURATION) },
	{ MEMBER(longest_input_wait_ns, DURATION) },
	{ MEMBER(full_ns, DURATION) },
	{ MEMBER(clock_ns, DURATION) },
	{ MEMBER(held_ns, DURATION) },
	{ MEMBER(most_held_ns, DURATION) },
	{ MEMBER(late, FIGURE) },
	{ MEMBER(least_late_ns, DURATION) },
	{ MEMBER(most_late_ns, DURATION) },
	{ MEMBER(dropped, FIGURE) },
	{ MEMBER(first_drop_ns, TIME) },
	{ MEMBER(breaks, FIGURE) },
	{ MEMBER(requests, FIGURE) },
	{ MEMBER(errors, FIGURE) },
	{ MEMBER(first_error_ns, TIME) },
	{ MEMBER(samples, LIST), .shape = &code_samples_shape },
};
static const struct shape pipeline_stage_shape = SHAPE(pipeline_stage_fields, OBJECT);

#undef OWNER
#define OWNER struct pipeline
static const struct field pipeline_fields[] = {
	{ AS("framework", kind, ENUM), SPELT(pipeline_kind_names) },
	{ MEMBER(name, NAME) },
	{ MEMBER(pid, INT) },
	{ MEMBER(live, TEXT) },
	{ MEMBER(media, ENUM), SPELT(media_names) },
	{ WHOLE("rate", RATE), .rate = pipeline_rate },
	{ WHOLE("expected_rate", RATE), .rate = pipeline_expected_rate },
	{ WHOLE("speed", RATE), .rate = pipeline_speed },
	{ WHOLE("late", FRAMES), .frames = pipeline_late },
	{ WHOLE("dropped", FRAMES), .frames = pipeline_dropped },
	{ WHOLE("lagged", FRAMES), .frames = pipeline_lagged },
	{ WHOLE("skipped", FRAMES), .frames = pipeline_skipped },
	{ MEMBER(frame_ns, DURATION) },
	{ MEMBER(frames, FIGURE) },
	{ MEMBER(missing, FIGURE) },
	{ MEMBER(media_ns, DURATION) },
	{ MEMBER(observed_ns, DURATION) },
	{ MEMBER(longest_gap_ns, DURATION) },
	{ MEMBER(run_ns, DURATION) },
	{ MEMBER(stages, LIST), .shape = &pipeline_stage_shape },
};
static const struct shape pipeline_shape = SHAPE(pipeline_fields, OBJECT);

#undef OWNER
#define OWNER struct mark
static const struct field mark_fields[] = {
	{ MEMBER(at_ns, TIME) },
	{ MEMBER(tid, INT) },
	{ MEMBER(text, NAME) },
};
static const struct shape mark_shape = SHAPE(mark_fields, FLAT);

#undef OWNER
#define OWNER struct stage
static const struct field stage_fields[] = {
	{ MEMBER(command, NAME) },
	{ MEMBER(status, INT) },
	{ MEMBER(values, VALUES) },
};
static const struct shape stage_shape = SHAPE(stage_fields, FLAT);

#undef OWNER
#define OWNER const char *
static const struct field warning_fields[] = {
	{ WHOLE("warning", NAME) },
};
static const struct shape warning_shape = SHAPE(warning_fields, BARE);

#undef OWNER
#define OWNER struct cbt_snapshot
static const struct field target_fields[] = {
	{ MEMBER(pid, INT) },
	{ MEMBER(comm, TEXT) },
	{ AS("exited", target_exited, BOOL) },
};
static const struct shape target_shape = SHAPE(target_fields, FLAT);

static const struct field snapshot_fields[] = {
	{ WHOLE("format_version", VERSION) },
	{ MEMBER(origin, ENUM), SPELT(origin_names) },
	{ WHOLE("target", OBJECT), .shape = &target_shape },
	{ WHOLE("started_at", STARTED_AT) },
	{ MEMBER(elapsed_ns, DURATION) },
	{ MEMBER(audit, AUDIT) },
	{ MEMBER(passive, BOOL) },
	{ MEMBER(whole_machine, BOOL) },
	{ MEMBER(sample_period_ns, DURATION) },
	{ MEMBER(keep_late, SIZE) },
	{ WHOLE("verdict", VERDICT) },
	{ WHOLE("lost", LOST) },
	{ WHOLE("lost_by_reason", LOSSES) },
	{ MEMBER(warnings, LIST), .shape = &warning_shape },
	{ MEMBER(machine, VALUES) },
	{ MEMBER(processes, LIST), .shape = &process_shape },
	{ MEMBER(threads, LIST), .shape = &thread_shape },
	{ MEMBER(activity, LIST), .shape = &activity_shape },
	{ MEMBER(stages, LIST), .shape = &stage_shape },
	{ MEMBER(modules, LIST), .shape = &module_shape },
	{ MEMBER(plugin_code, LIST), .shape = &plugin_code_shape },
	{ WHOLE("roots", ROOTS) },
	{ MEMBER(findings, LIST), .shape = &finding_shape },
	{ MEMBER(samples, LIST), .shape = &sample_shape },
	{ MEMBER(late_calls, LIST), .shape = &call_shape },
	{ MEMBER(slowest_calls, LIST), .shape = &call_shape },
	{ MEMBER(open_calls, LIST), .shape = &open_call_shape },
	{ MEMBER(incidents, LIST), .shape = &incident_shape },
	{ MEMBER(graphs, LIST), .shape = &graph_shape },
	{ MEMBER(pipelines, LIST), .shape = &pipeline_shape },
	{ MEMBER(glitches, GLITCHES), .shape = &glitch_shape },
	{ MEMBER(mark_count, FIGURE) },
	{ MEMBER(longest_stack_ns, DURATION) },
	{ MEMBER(marks, LIST), .shape = &mark_shape },
};
const struct shape snapshot_shape = SHAPE(snapshot_fields, OBJECT);
