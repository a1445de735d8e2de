/* Stands in for BPF: counts made-up calls as the programs would, and feeds them to a collector. */
#ifndef TESTS_UNIT_REPLAY_H
#define TESTS_UNIT_REPLAY_H

#include "in_memory.h"

#include "base/clock.h"
#include "collect/build.h"
#include "collect/collector.h"

#define MS MILLISECOND
#define TICK (100 * MS)
#define PID 100
#define REPLAY_THREADS 4
#define REPLAY_CHUNKS 64

/* Thread N has the id PID + N, and stream N of the one node. */
struct replay {
	struct cbt_options *options;
	struct plan *plan;
	struct collector *collector;
	struct node_entry node;
	struct stream streams[REPLAY_THREADS];
	uint64_t now;
	unsigned period_changes;
	struct clock clock;    /* that the process declares, if it has a period */
	uint64_t timer_period; /* of every thread */
	bool is_stopped;
	unsigned sleeps; /* before each call */

	/* The bank. */
	struct node_stats stats;
	struct stream_stats stream_stats[REPLAY_THREADS];
	struct chunk chunks[REPLAY_CHUNKS];
	uint32_t chunks_used;
};

static struct replay replay;

static inline void set_node(void *context, uint32_t node, struct pace pace, bool keeps_streams)
{
	(void)context, (void)node;
	replay.node.pace = pace;
	replay.node.infers_period = keeps_streams;
}

static inline void set_stream(void *context, uint32_t stream, struct pace pace,
			      const struct stream_clock *clock)
{
	(void)context;
	replay.streams[stream].clock = *clock;
	replay.streams[stream].pace = pace;
}

static inline void bequeath(void *context, uint32_t node, uint32_t pid, struct pace pace)
{
	(void)context, (void)node, (void)pid;
	replay.node.inherited = pace;
}

static inline void rank_slow_calls(void *context)
{
	(void)context;
}

static inline void period_changed(void *context, const char *name, uint64_t from, uint64_t to)
{
	(void)context, (void)name, (void)from, (void)to;
	replay.period_changes++;
}

static inline const struct mappings *mappings_of(void *context, int pid)
{
	(void)context, (void)pid;
	return NULL;
}

static inline struct clock_list find_clocks(void *context, uint32_t pid, uint32_t tid, uint64_t sp)
{
	struct clock_list list = { 0 };

	(void)context, (void)pid, (void)tid, (void)sp;
	assert_true(VEC_APPEND(&list, &replay.clock, replay.clock.period != 0));
	return list;
}

static inline bool refresh_clock(void *context, uint32_t pid, struct clock *clock)
{
	(void)context, (void)pid;
	if (replay.clock.period)
		*clock = replay.clock;
	return replay.clock.period;
}

static inline enum incident_type read_stop(void *context, int pid, int tid)
{
	(void)context, (void)pid, (void)tid;
	return replay.is_stopped ? SAW_STOP : INCIDENT_TYPES;
}

static inline struct moment replay_now(void)
{
	return (struct moment){ replay.now, (int64_t)replay.now };
}

static inline void replay_begin(struct callback callback)
{
	static const struct collector_callbacks callbacks = { { set_node,
								set_stream,
								bequeath,
								rank_slow_calls,
								period_changed,
								{ find_clocks, refresh_clock } },
							      mappings_of,
							      { 0 },
							      read_stop };

	replay = (struct replay){ .options = cbt_options_new(), .now = 1000 * SECOND, .sleeps = 1 };
	assert_int_equal(cbt_options_set(replay.options, "preset", "obs", NULL), 0);
	replay.plan = plan_new(replay.options, NULL);
	callback.name = "process";
	assert_int_equal(plan_add_callback(replay.plan, &callback, NULL), 0);
	replay.collector = collector_new(replay.plan, &callbacks, NULL, replay_now());
	replay.node = (struct node_entry){ .parent = NONE,
					   .pid = PID,
					   .ready = true,
					   .pace = pace_for(&callback, callback.period_ns),
					   .infers_period = !callback.period_ns };
	roster_set_process(collector_roster(replay.collector), PID, "synth", "synth");
	collector_set_running(replay.collector, true, replay_now());
}

static inline int replay_end(void **state)
{
	(void)state;
	collector_free(replay.collector);
	plan_free(replay.plan);
	cbt_options_free(replay.options);
	return 0;
}

static inline void count_value(struct fine_hist *hist, uint64_t value)
{
	unsigned octave = value < CHUNK_BUCKETS ? 0 : 64 - __builtin_clzll(value) - SUB_BUCKET_BITS;

	hist->extremes.sum += value;
	hist->extremes.max = value > hist->extremes.max ? value : hist->extremes.max;
	if (~value > hist->extremes.inverted_min)
		hist->extremes.inverted_min = ~value;
	if (!hist->chunks[octave])
		hist->chunks[octave] = ++replay.chunks_used;
	assert_true(replay.chunks_used <= REPLAY_CHUNKS);
	replay.chunks[hist->chunks[octave] - 1]
		.counts[(octave ? value >> (octave - 1) : value) % CHUNK_BUCKETS]++;
}

static inline void send_call(unsigned thread, enum call_kind kind, struct timing timing)
{
	const struct call_record record = { .kind = kind,
					    .self = { .pid = PID, .tid = PID + thread },
					    .timing = timing };

	collector_add_call(replay.collector, &record);
}

/* A call that computes for NS, and began INTERVAL after its thread's last. */
static inline void replay_call(unsigned thread, uint64_t interval, uint64_t ns)
{
	struct stream *stream = &replay.streams[thread];
	struct stream_stats *stats = &replay.stream_stats[thread];
	struct pace pace = stream->pace.period ? stream->pace : replay.node.pace;
	struct timing timing = { replay.now, ns, pace.deadline, .parts[PART_CPU] = ns,
				 .cause = PART_CPU };
	bool late = pace.deadline && ns > pace.deadline;
	uint64_t limit = stream->clock.longest_silence ?: pace.period * 3 / 2;
	bool gap = pace.period && interval > limit;

	if (replay.node.infers_period && stream->state == STREAM_FREE)
		*stream = (struct stream){ .state = STREAM_OPEN, .pid = PID, .tid = PID + thread };
	replay.stats.touched = true;
	replay.stats.late[PART_CPU] += late;
	count_value(&replay.stats.hists[HIST_UNBROKEN], ns);
	if (stream->state == STREAM_FREE) {
		count_value(&replay.stats.hists[HIST_INTERVAL], interval);
		replay.stats.gaps += gap;
	} else {
		count_value(&stats->intervals, interval);
		stats->calls++;
		stats->busy_ns += ns;
		stats->longest_ns = ns > stats->longest_ns ? ns : stats->longest_ns;
		stats->late += late;
		stats->gaps += gap;
		stats->ends_in_gap = gap;
		stats->gap_limit = limit;
		stats->last_end = replay.now + TICK;
		stats->timer_period = replay.timer_period;
		stats->wakes += replay.sleeps != 0;
		stats->sleeps += replay.sleeps;
		stats->ticks += replay.timer_period ? replay.sleeps : 0;
	}
	send_call(thread, late ? CALL_LATE : CALL_SLOW, timing);
	timing.gap_start = replay.now;
	timing.gap_ns = interval - pace.period;
	if (gap)
		send_call(thread, CALL_GAP, timing);
}

/* Lets a tick pass, and empties the bank. */
static inline void replay_drain(void)
{
	replay.now += TICK;
	collector_update_node(replay.collector, 0, &replay.node);
	for (unsigned i = 0; i < REPLAY_THREADS; i++) {
		if (replay.stream_stats[i].calls || replay.streams[i].state == STREAM_DRAINING)
			collector_add_stream(replay.collector, i, &replay.streams[i],
					     &replay.stream_stats[i], replay.chunks, replay.now);
		if (replay.streams[i].state == STREAM_DRAINING)
			replay.streams[i] = (struct stream){ 0 };
	}
	if (replay.stats.touched)
		collector_add_node(replay.collector, 0, &replay.stats, replay.chunks, replay.now);
	collector_end_tick(replay.collector, replay.now);
	memset(&replay.stats, 0, sizeof(replay.stats));
	memset(replay.stream_stats, 0, sizeof(replay.stream_stats));
	memset(replay.chunks, 0, sizeof(replay.chunks));
	replay.chunks_used = 0;
}

/* A tick's worth of calls. */
static inline void replay_calls(unsigned thread, uint64_t period, uint64_t ns)
{
	for (uint64_t passed = 0; passed < TICK; passed += period)
		replay_call(thread, period, ns);
}

static inline void replay_ticks(unsigned ticks, uint64_t period, uint64_t ns)
{
	while (ticks--) {
		replay_calls(0, period, ns);
		replay_drain();
	}
}

static inline struct cbt_snapshot *replay_snapshot(enum recording_span span)
{
	struct recording *recording = collector_record(replay.collector, span, replay_now());
	struct cbt_snapshot *snapshot;

	assert_non_null(recording);
	snapshot = build_snapshot(recording, NULL);
	recording_free(recording);
	assert_non_null(snapshot);
	return snapshot;
}

#endif
