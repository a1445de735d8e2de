/* A made-up run of a synthesiser, with something in every field of the model. */
#ifndef TESTS_RICH_SNAPSHOT_H
#define TESTS_RICH_SNAPSHOT_H

#include "model/snapshot.h"

#define US 1000ULL
#define MS 1000000ULL
#define RICH_CALLS 1000
#define RICH_NASTY_NAME "=cmd|'<b>\"x\", y;\\ é\x1b[31m"

enum {
	RICH_AUDIO,
	RICH_SOCKET,
	RICH_RENDER,
	RICH_NASTY,
	RICH_FILTER,
	RICH_IDLE
};

/* The same numbers on every machine. */
static inline uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return *state >> 33;
}

/* FUNCTION, called from the audio callback. */
static inline const struct stack *rich_stack(struct cbt_snapshot *snapshot, const char *function,
					     const char *module)
{
	const struct stack_frame frames[] = {
		{ function, module, NULL, 0x1b, 0x8001b, 0, false, false },
		{ "Sampler::voiceFor", "synth", "src/sampler.h", 0x44, 0x2144, 31, true, true },
		{ "Voice::render", "synth", "src/voice.cpp", 0x44, 0x2144, 120, false, true },
		{ "audio", "synth", "src/main.cpp", 0x92, 0x1892, 48, false, true },
		{ NULL, "libc.so.6", NULL, 0, 0x89134, 0, false, true },
	};

	return snapshot_stack(snapshot, frames, ARRAY_LENGTH(frames), false);
}

static inline void rich_record(struct node *node, uint64_t duration, uint64_t asleep)
{
	hist_record(&node->duration, duration, 1);
	hist_record(&node->oncpu, duration - asleep, 1);
	hist_record(&node->offcpu_count, asleep != 0, 1);
	node->blocked_ns += asleep;
}

static inline void rich_audio_calls(struct node *nodes, uint64_t seed)
{
	struct node *audio = &nodes[RICH_AUDIO];

	for (uint64_t i = 0; i < RICH_CALLS; i++) {
		uint64_t asleep = i == 400 ? 17 * MS : 0;
		uint64_t render = (800 + next_random(&seed) % 50 * 10) * US + asleep;
		uint64_t duration = render + (i == 700 ? 11 * MS : 200 * US);
		struct series_bin bin = { 1, duration, duration, duration > 10 * MS };

		rich_record(audio, duration, asleep);
		rich_record(&nodes[RICH_RENDER], render, asleep);
		rich_record(&nodes[RICH_FILTER], 100 * US, 0);
		rich_record(&nodes[RICH_FILTER], 150 * US, 0);
		hist_record(&audio->wakeup, (20 + i % 7) * US, 1);
		hist_record(&audio->interval, i == 900 ? 31 * MS : (9990 + i % 21) * US, i != 0);
		series_add(&audio->series, i * 10 * MS, &bin);
	}
	audio->period_ns = audio->deadline_ns = 10 * MS;
	audio->period_source = PERIOD_GIVEN;
	audio->pid = 4242;
	audio->shares = (struct period_shares){ true, RICH_CALLS - 2, 0, 1 };
	audio->late = 2;
	audio->late_by_cause[CAUSE_BLOCKED] = audio->late_by_cause[CAUSE_CPU] = 1;
	audio->gaps = 1;
	audio->migrations = 3;
	audio->overhead_ns = 1400;
	hist_record(&excuse_for(&audio->excused, CBT_HIST_WAKEUP)->measured, 90 * US, 1);
	hist_record(&excuse_for(&audio->excused, CBT_HIST_WAKEUP)->without_tracer, 10 * US, 1);
}

static inline void rich_row(row_list *rows, struct row row)
{
	hist_record(&row.duration, 40 * US, row.count);
	*VEC_ADD(rows) = row;
}

static inline void rich_socket_calls(struct cbt_snapshot *snapshot, struct node *node)
{
	for (int i = 0; i < 60; i++)
		rich_record(node, 40 * US, 0);
	node->abandoned = 2;
	node->untimed = 3;
	node->untimed_audited = 2;
	node->in_flight = 1;
	node->has_bytes = node->keys_signed = true;
	node->bytes = 6000;
	rich_row(&node->by_key, (struct row){ .value = (uint64_t)INT64_MIN, .count = 5 });
	rich_row(&node->by_key,
		 (struct row){ .value = 6,
			       .count = 50,
			       .bytes = 6000,
			       .label = snapshot_text(snapshot, "LWS_CALLBACK_RECEIVE") });
	rich_row(&node->by_key, (struct row){ .other = true, .count = 5 });
	rich_row(&node->by_client,
		 (struct row){
			 .value = 0x55d0c0de0010, .closed = true, .count = 20, .bytes = 2000 });
	rich_row(&node->by_client, (struct row){ .value = UINT64_MAX, .count = 40, .bytes = 4000 });
}

static inline void rich_nodes(struct cbt_snapshot *snapshot, uint64_t seed)
{
	struct node *nodes;

	snapshot_add_node(snapshot, NO_NODE, NODE_FUNCTION, "audio", "synth");
	snapshot_add_node(snapshot, NO_NODE, NODE_FUNCTION, "on_socket", "synth");
	snapshot_add_node(snapshot, RICH_AUDIO, NODE_FUNCTION, "Voice::render", "synth");
	snapshot_add_node(snapshot, RICH_SOCKET, NODE_SCOPE, RICH_NASTY_NAME, NULL);
	snapshot_add_node(snapshot, RICH_RENDER, NODE_SPAN, "Filter::run", "synth");
	snapshot_add_node(snapshot, NO_NODE, NODE_THREAD, "never_ran", NULL);
	nodes = snapshot->nodes.items;
	rich_audio_calls(nodes, seed);
	snapshot->nodes.items[RICH_FILTER].plugin =
		snapshot_plugin(snapshot, (struct plugin){ "lv2", "urn:filter", "Filter", 2 });
	rich_socket_calls(snapshot, &nodes[RICH_SOCKET]);
	rich_record(&nodes[RICH_NASTY], 7 * US, 0);
	rich_row(&nodes[RICH_NASTY].by_key, (struct row){ .value = UINT64_MAX, .count = 1 });
}

static inline void rich_finding(struct cbt_snapshot *snapshot, struct finding finding,
				uint64_t each)
{
	finding.name = snapshot_text(snapshot, finding.name);
	finding.detail = snapshot_text(snapshot, finding.detail);
	hist_record(&finding.duration, each, each ? finding.count : 0);
	finding.blocked_ns = finding.blocked * each;
	*VEC_ADD(&snapshot->findings) = finding;
}

static inline void rich_findings(struct cbt_snapshot *snapshot)
{
	struct stack_frame cut = { .function = RICH_NASTY_NAME,
				   .module = "synth",
				   .address = 0x3000 };

	rich_finding(
		snapshot,
		(struct finding){ .kind = FINDING_SYSCALL,
				  .name = "futex",
				  .detail = "WAIT",
				  .node = RICH_RENDER,
				  .count = 1,
				  .blocked = 1,
				  .stack = rich_stack(snapshot, "__lll_lock_wait", "libc.so.6") },
		17 * MS);
	rich_finding(snapshot,
		     (struct finding){ .kind = FINDING_SYSCALL,
				       .name = "write",
				       .detail = "eventfd",
				       .node = RICH_RENDER,
				       .count = 500,
				       .errors = 4,
				       .stack = rich_stack(snapshot, "write", "libc.so.6") },
		     3 * US);
	rich_finding(snapshot,
		     (struct finding){ .kind = FINDING_FAULT,
				       .name = "minor",
				       .node = RICH_RENDER,
				       .count = 16,
				       .stack = rich_stack(snapshot, "memset", "libc.so.6") },
		     2 * US);
	rich_finding(snapshot,
		     (struct finding){ .kind = FINDING_ALLOC,
				       .name = "malloc",
				       .node = RICH_RENDER,
				       .count = 2000,
				       .stack = rich_stack(snapshot, "malloc", "libc.so.6") },
		     0);
	rich_finding(snapshot,
		     (struct finding){
			     .kind = FINDING_LOCK,
			     .name = "pthread_mutex_lock",
			     .node = RICH_RENDER,
			     .count = 1000,
			     .stack = rich_stack(snapshot, "pthread_mutex_lock", "libc.so.6") },
		     0);
	rich_finding(snapshot,
		     (struct finding){ .kind = FINDING_SYSCALL,
				       .scope = SCOPE_BETWEEN,
				       .name = "poll",
				       .node = RICH_AUDIO,
				       .count = 999,
				       .blocked = 999 },
		     8 * MS);
	rich_finding(snapshot,
		     (struct finding){ .kind = FINDING_SYSCALL,
				       .scope = SCOPE_FRAMEWORK,
				       .name = "sendto",
				       .node = RICH_SOCKET,
				       .count = 10,
				       .stack = snapshot_stack(snapshot, &cut, 1, true) },
		     9 * US);
	*VEC_ADD(&snapshot->samples) =
		(struct sample){ RICH_RENDER, 600, rich_stack(snapshot, "sinf", "libm.so.6") };
	*VEC_ADD(&snapshot->samples) =
		(struct sample){ RICH_RENDER, 90, rich_stack(snapshot, "expf", "libm.so.6") };
}

static inline struct call rich_call(enum cause cause, uint64_t start, uint64_t duration)
{
	struct call call = { .node = RICH_AUDIO,
			     .tid = 4243,
			     .cpu = 1,
			     .start_ns = (int64_t)start,
			     .duration_ns = duration,
			     .deadline_ns = 10 * MS,
			     .cause = cause };

	call.breakdown[CAUSE_CPU] = cause == CAUSE_GAP ? 0 : MS;
	call.breakdown[cause] += duration - call.breakdown[CAUSE_CPU];
	*VEC_ADD(&call.spans) =
		(struct span){ SPAN_CALL, (int64_t)(start - 10 * MS), MS, NULL, RICH_AUDIO };
	if (cause != CAUSE_GAP)
		*VEC_ADD(&call.spans) =
			(struct span){ SPAN_CALL, (int64_t)start, duration, NULL, RICH_AUDIO };
	return call;
}

static inline void rich_add_call(struct cbt_snapshot *snapshot, struct call call)
{
	VEC_EACH(span, &call.spans)
		span->name = snapshot_text(snapshot, span->name ?: "audio");
	call.detail = snapshot_text(snapshot, call.detail);
	if (call.duration_ns > call.deadline_ns)
		*VEC_ADD(&snapshot->late_calls) = call;
	else
		*VEC_ADD(&snapshot->slowest_calls) = call;
}

static inline void rich_calls(struct cbt_snapshot *snapshot)
{
	struct stack_frame reload = { "Bank::reload", "synth", "src/bank.cpp", 0x10,
				      0x4010,	      77,      false,	       true };
	struct call blocked = rich_call(CAUSE_BLOCKED, 4000 * MS, 18 * MS);
	struct call busy = rich_call(CAUSE_CPU, 7000 * MS, 12 * MS);
	struct call gap = rich_call(CAUSE_GAP, 9000 * MS, 21 * MS);
	struct call slow = rich_call(CAUSE_CPU, 5 * MS, 1490 * US);

	blocked.detail = "futex(WAIT)";
	blocked.episode_start_ns = 4000500 * US;
	blocked.episode_ns = 17 * MS;
	blocked.stack = rich_stack(snapshot, "__lll_lock_wait", "libc.so.6");
	blocked.has_culprit = blocked.priority_inversion = true;
	blocked.culprit = (struct thread_info){ .pid = 4242,
						.tid = 4244,
						.node = NO_NODE,
						.comm = snapshot_text(snapshot, "loader"),
						.policy = snapshot_text(snapshot, "SCHED_OTHER") };
	blocked.culprit_stack = snapshot_stack(snapshot, &reload, 1, true);
	*VEC_ADD(&blocked.spans) =
		(struct span){ SPAN_SYSCALL, 4000500 * US, 17 * MS, "futex(WAIT)", NO_NODE };
	*VEC_ADD(&blocked.spans) =
		(struct span){ SPAN_BLOCKED, 4000500 * US, 17 * MS, "futex(WAIT)", NO_NODE };
	*VEC_ADD(&blocked.chain) = (struct wait_link){
		.thread = { .pid = blocked.culprit.pid, .tid = blocked.tid },
		.state = LINK_ASLEEP,
		.ns = { 280 * US, 20 * US, 17 * MS },
		.detail = snapshot_text(snapshot, "futex(WAIT)"),
	};
	*VEC_ADD(&blocked.chain) = (struct wait_link){
		.thread = blocked.culprit,
		.ns = { 16 * MS, MS, 0 },
		.worked_ns = 19 * MS,
		.samples = 3,
		.kernel_samples = 2,
		.stack = blocked.culprit_stack,
		.kernel_stack = rich_stack(snapshot, "clear_page", "[kernel]"),
	};
	*VEC_ADD(&busy.hot_spots) = (struct hot_spot){ rich_stack(snapshot, "expf", "libm.so.6"),
						       11, 0.1234567890123, 2 };
	*VEC_ADD(&busy.hot_spots) =
		(struct hot_spot){ rich_stack(snapshot, "sinf", "libm.so.6"), 1, -1, 0 };
	busy.minor_faults = 16;
	busy.major_faults = 1;
	busy.tracer_ns = 40 * US;
	busy.tracer_cause = TRACER_CAUSE_WORK;
	busy.spans_cut = true;
	gap.detail = "poll";
	gap.woken_by = snapshot_text(snapshot, "timer");
	gap.throttled = true;
	rich_add_call(snapshot, blocked);
	rich_add_call(snapshot, busy);
	rich_add_call(snapshot, gap);
	rich_add_call(snapshot, slow);
	*VEC_ADD(&snapshot->open_calls) =
		(struct open_call){ RICH_SOCKET,
				    4242,
				    2500 * MS,
				    snapshot_text(snapshot, "read(pipe)"),
				    rich_stack(snapshot, "read", "libc.so.6"),
				    4243,
				    snapshot_text(snapshot, "saver") };
}

static inline void rich_surroundings(struct cbt_snapshot *snapshot)
{
#define TEXT(text) snapshot_text(snapshot, text)
	struct stage *stage = VEC_ADD(&snapshot->stages);

	stage->command = TEXT("synth --bank 'grand piano'");
	*VEC_ADD(&stage->values) = (struct named_value){ TEXT("voices"), TEXT("64") };
	*VEC_ADD(&snapshot->modules) =
		(struct module_info){ TEXT("synth"), TEXT("/usr/bin/synth"),
				      TEXT("5f3a9c0e1b7d4a6f8e2c0b9d7a5f3e1c9b7d5a3f") };
	*VEC_ADD(&snapshot->modules) =
		(struct module_info){ TEXT("libc.so.6"), TEXT("/usr/lib/libc.so.6"),
				      TEXT("0123456789abcdef0123456789abcdef01234567") };
	*VEC_ADD(&snapshot->modules) =
		(struct module_info){ TEXT("libm.so.6"), TEXT("/usr/lib/libm.so.6"), NULL };
	*VEC_ADD(&snapshot->incidents) = (struct incident){
		INCIDENT_CPU_QUOTA,  4242,    4243,	1, 4019 * MS, 3 * MS,	      2 * MS,
		TEXT("audio.slice"), 30 * MS, 100 * MS, 1, 1,	      TEXT("systemd")
	};
	*VEC_ADD(&snapshot->marks) = (struct mark){ 4019 * MS, 4243, TEXT("on_xrun") };
	*VEC_ADD(&snapshot->marks) = (struct mark){ 7013 * MS, 0, TEXT(RICH_NASTY_NAME) };
	snapshot->mark_count = 2;
	snapshot->longest_stack_ns = 21000;
	*VEC_ADD(&snapshot->threads) =
		(struct thread_info){ 4242,	   4243,      70, TEXT("audio"), TEXT("SCHED_FIFO"),
				      TEXT("0-3"), RICH_AUDIO };
	*VEC_ADD(&snapshot->threads) = (struct thread_info){
		4242, 4242, 0, TEXT("synth"), TEXT("SCHED_OTHER"), TEXT("0-3"), RICH_SOCKET
	};
	*VEC_ADD(&snapshot->activity) = (struct thread_activity){ 4242,
								  4243,
								  70,
								  TEXT("audio"),
								  TEXT("SCHED_FIFO"),
								  .run_ns = 8000 * MS,
								  .observed_ns = 7900 * MS,
								  .cpu_ns = 900 * MS,
								  .ready_ns = 9 * MS,
								  .main_wait = TEXT("futex"),
								  .rounds = 790,
								  .steady_rounds = 780,
								  .period_ns = 10 * MS,
								  .stall_count = 1 };
	*VEC_ADD(&snapshot->activity.items->samples) =
		(struct code_samples){ TEXT("synth"), TEXT(RICH_NASTY_NAME), 170 };
	*VEC_ADD(&snapshot->activity.items->stalls) =
		(struct thread_stall){ 4000 * MS, 31 * MS, 2 * MS, 1 * MS, 4030 * MS, 0, 2, 3 };
	*VEC_ADD(&snapshot->activity.items->stall_chain) =
		(struct wait_link){ { 4242, 4243, .comm = TEXT("audio") },
				    .state = LINK_ASLEEP,
				    .detail = TEXT("read(file)") };
	*VEC_ADD(&snapshot->machine) = (struct named_value){ TEXT("kernel"), TEXT("6.1.0-rt") };
	*VEC_ADD(&snapshot->machine) = (struct named_value){ TEXT("cpus"), TEXT("4") };
	snapshot_add_loss(snapshot, "stacks", 7);
	snapshot_add_warning(snapshot, "Voice::render is partly inlined; those calls are not seen");
#undef TEXT
}

/* SEED varies the durations. */
static inline struct cbt_snapshot *rich_snapshot(uint64_t seed)
{
	struct cbt_snapshot *snapshot = snapshot_new();

	snapshot->pid = 4242;
	snapshot_add_process(snapshot, 4242, "synth", "A synthesiser");
	snapshot->comm = snapshot_text(snapshot, "synth");
	snapshot->target_exited = true;
	snapshot->started_at = 1700000000012345678;
	snapshot->utc_offset_seconds = -(3 * 3600 + 1800);
	snapshot->elapsed_ns = 10000 * MS;
	snapshot->audit = AUDIT_SYSCALLS | AUDIT_FAULTS | AUDIT_ALLOC | AUDIT_LOCKS;
	snapshot->sample_period_ns = MS;
	snapshot->keep_late = 100;
	rich_nodes(snapshot, seed);
	rich_findings(snapshot);
	rich_calls(snapshot);
	rich_surroundings(snapshot);
	snapshot_normalise(snapshot);
	return snapshot;
}

#endif
