#include "format/text/write.h"
#include "model/words.h"
#include "small_snapshot.h"

static char *text;

static void render(struct cbt_snapshot *snapshot, struct cbt_render_options options)
{
	size_t size;
	FILE *out;

	free(text);
	out = open_memstream(&text, &size);
	snapshot_normalise(snapshot);
	assert_int_equal(text_write(snapshot, &options, out, NULL), 0);
	fclose(out);
}

static void render_section(struct cbt_snapshot *snapshot, enum section section)
{
	render(snapshot, (struct cbt_render_options){ .sections = section });
}

static int set_up(void **state)
{
	*state = small_snapshot();
	return 0;
}

static int tear_down(void **state)
{
	cbt_snapshot_free(*state);
	free(text);
	text = NULL;
	return 0;
}

/* The counts are from mixxxdj/mixxx#8719. */
static void quantize_is_dtraces(void **state)
{
	static const uint64_t counts[] = { 164, 10218, 16484, 3755, 71, 0, 1 };
	struct cbt_snapshot *snapshot = *state;

	for (size_t i = 0; i < ARRAY_LENGTH(counts); i++)
		hist_record(&snapshot->nodes.items[0].oncpu, UINT64_C(20000) << i, counts[i]);
	hist_record(&snapshot->nodes.items[0].offcpu_count, 0, 79);
	hist_record(&snapshot->nodes.items[0].offcpu_count, 1, 1);
	render_section(snapshot, SECTION_QUANTIZE);
	assert_contains(text, "\n\n  callback on-cpu duration ns\n"
			      "           value  ------------- Distribution ------------- count\n"
			      "            8192 |                                         0\n"
			      "           16384 |                                         164\n"
			      "           32768 |@@@@@@@@@@@@@                            10218\n"
			      "           65536 |@@@@@@@@@@@@@@@@@@@@@                    16484\n"
			      "          131072 |@@@@@                                    3755\n"
			      "          262144 |                                         71\n"
			      "          524288 |                                         0\n"
			      "         1048576 |                                         1\n"
			      "         2097152 |                                         0\n\n");
	assert_contains(text, "              -1 |                                         0\n"
			      "               0 |@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@ 79\n"
			      "               1 |@                                        1\n");
}

static void linear_rows_keep_what_lies_outside(void **state)
{
	struct cbt_snapshot *snapshot = *state;

	hist_record(&snapshot->nodes.items[0].duration, 3 * MILLISECOND, 1000);
	render(snapshot, (struct cbt_render_options){ .sections = SECTION_QUANTIZE,
						      .linear = { 1000000, 3000000, 1000000 } });
	assert_contains(text, "       < 1000000 |                                         0\n"
			      "         1000000 |@@@@@@@@@@@@@@@@@@@@                     1000\n"
			      "         2000000 |                                         0\n"
			      "      >= 3000000 |@@@@@@@@@@@@@@@@@@@@                     1000\n");
}

static void the_costliest_syscall_comes_last(void **state)
{
	struct cbt_snapshot *snapshot = *state;
	struct finding *finding = add_finding(snapshot, FINDING_SYSCALL, "read", "load", 2);

	hist_record(&finding->duration, 1500000, 2);
	finding->errors = 1;
	finding = add_finding(snapshot, FINDING_SYSCALL, "write", "log", 1000);
	finding->detail = snapshot_text(snapshot, "eventfd");
	hist_record(&finding->duration, 1000, 1000);
	render_section(snapshot, SECTION_SYSCALLS);
	assert_contains(text, "write(eventfd) in audio: 1000 times, 1 per call\n"
			      "              libc.so.6`0x1010\n"
			      "              synth`log+0x10\n"
			      "              synth`audio+0x10\n\n  syscall duration ns\n");
	assert_true(strstr(text, "synth`log") < strstr(text, "synth`load"));
	assert_contains(text,
			" 75.00    0.003000        1500         2         1 read\n"
			" 25.00    0.001000           1      1000           write(eventfd)\n");
}

static void a_late_call_is_a_sentence(void **state)
{
	struct cbt_snapshot *snapshot = *state;

	snapshot->started_at = 3600000 * (int64_t)MILLISECOND;
	snapshot->utc_offset_seconds = 7200;
	snapshot->nodes.items[0].late = snapshot->nodes.items[0].late_by_cause[CAUSE_BLOCKED] = 1;
	*VEC_ADD(&snapshot->marks) = (struct mark){ 12430000000, 0, "xrun" };
	*VEC_ADD(&snapshot->late_calls) = (struct call){
		.start_ns = 12403000000,
		.duration_ns = 18200000,
		.deadline_ns = 10000000,
		.cause = CAUSE_BLOCKED,
		.breakdown = { [CAUSE_BLOCKED] = 17900000, [CAUSE_CPU] = 300000 },
		.detail = "futex",
		.stack = stack_under(snapshot, "Sampler::voiceFor", 1),
		.has_culprit = true,
		.culprit = { .pid = 100, .tid = 102, .comm = "loader", .policy = "SCHED_OTHER" },
		.culprit_stack = stack_under(snapshot, "Bank::reload", 1),
		.priority_inversion = true,
	};
	render_section(snapshot, SECTION_SUMMARY);
	assert_contains(text,
			"[03:00:12.403] audio was late at 12.403 s: 18.2 ms of a 10 ms period.");
	assert_contains(text,
			"It was blocked 17.9 ms in futex, under Sampler::voiceFor, until loader "
			"(SCHED_OTHER) woke it from Bank::reload: priority inversion.");
	assert_contains(text, "xrun (after the late call at 12.403 s)");
	assert_lacks(text, "probably not");
	assert_lacks(text, "\033");
	render(snapshot, (struct cbt_render_options){ .colour = true });
	assert_contains(text, "\033[31m1 of 1000 calls was late (blocked 1).\033[0m");
}

static void only_evidence_clears_a_process(void **state)
{
	struct cbt_snapshot *snapshot = *state;
	struct node *node = &snapshot->nodes.items[0];

	render_section(snapshot, SECTION_SUMMARY);
	assert_contains(text, "90% headroom");
	assert_contains(text, "probably not this process");

	*VEC_ADD(&snapshot->open_calls) = (struct open_call){ .age_ns = 50 * MILLISECOND };
	render_section(snapshot, SECTION_SUMMARY);
	assert_contains(text, "audio has been in flight for 50 ms");
	assert_lacks(text, "probably not");
	render_section(snapshot, SECTION_TREE);
	assert_contains(text, "In flight: audio for 50 ms");
	snapshot->open_calls.count = 0;

	node->deadline_ns = node->period_ns = 0;
	render_section(snapshot, SECTION_SUMMARY);
	assert_contains(text, "No deadline is known");
	assert_lacks(text, "probably not");

	node->deadline_ns = 10 * MILLISECOND;
	snapshot_add_loss(snapshot, "threads", 3);
	render_section(snapshot, SECTION_SUMMARY);
	assert_contains(text, "Lost (threads): 3");
	assert_lacks(text, "probably not");
	assert_lacks(text, "Clean");
}

static void a_csv_knows_nothing_of_deadlines_or_syscalls(void **state)
{
	struct cbt_snapshot *snapshot = *state;

	snapshot->origin = ORIGIN_OBS_CSV;
	snapshot->audit = 0;
	render_section(snapshot, SECTION_SUMMARY | SECTION_LATE | SECTION_SYSCALLS);
	assert_contains(text, "does not record");
	assert_lacks(text, "No call was late");
	assert_lacks(text, "Clean");
}

static void probes_that_distort_are_warned_of(void **state)
{
	struct cbt_snapshot *snapshot = *state;

	snapshot->nodes.items[0].overhead_ns = 10000;
	render_section(snapshot, SECTION_SUMMARY);
	assert_contains(text, "about 10 µs of overhead a call, 0.1% of the period");
	assert_lacks(text, "distort");
	snapshot->nodes.items[0].overhead_ns = 400000;
	snapshot->nodes.items[0].deadline_ns *= 10;
	render_section(snapshot, SECTION_SUMMARY);
	assert_lacks(text, "distort");
	snapshot->nodes.items[0].deadline_ns /= 10;
	render_section(snapshot, SECTION_SUMMARY);
	assert_contains(text, "audio is so short that the probes distort it");
}

static void the_page_and_the_text_count_the_overhead_of_children(void **state)
{
	struct cbt_snapshot *snapshot = *state;
	struct node *child = snapshot_add_node(snapshot, 0, NODE_FUNCTION, "voice", "synth");
	struct rendered page;

	child->overhead_ns = 1000;
	hist_record(&child->duration, 50000, 9000);
	snapshot->nodes.items[0].overhead_ns = 1000;
	render_section(snapshot, SECTION_SUMMARY);
	page = render_as(snapshot, "html");
	assert_contains(text, "about 10 µs of overhead a call");
	assert_contains(page.text, "\"overhead\":10000,");
	free(page.text);
}

static void a_call_is_held_against_its_own_threads_period(void **state)
{
	struct cbt_snapshot *snapshot = *state;
	struct node *node = &snapshot->nodes.items[0];

	node->period_ns = node->deadline_ns = 2 * MILLISECOND;
	node_add_period_group(node, &(struct period_group){ 2 * MILLISECOND, 1000,
							    1000 * MILLISECOND, MILLISECOND });
	node_add_period_group(node, &(struct period_group){ 20 * MILLISECOND, 100,
							    500 * MILLISECOND, 5 * MILLISECOND });
	hist_record(&node->duration, 5 * MILLISECOND, 100);
	render(snapshot, (struct cbt_render_options){ 0 });
	assert_contains(text, "38% on average and 50% at worst, of each thread's own period");
	assert_contains(text, "took 1 ms of a 2 ms period, which leaves 50% headroom");
	assert_contains(text, "probably not this process");
	assert_lacks(text, "% below");
}

static void figures_do_not_round_into_lies(void **state)
{
	(void)state;
	assert_string_equal(share(9999, 10000).text, "99.9%");
	assert_string_equal(share(1, 1).text, "100%");
	assert_string_equal(share(1, 1000000).text, "0.0001%");
	assert_string_equal(figure(187500).text, "187500");
	assert_string_equal(figure(7.0).text, "7");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(quantize_is_dtraces),
		TEST(linear_rows_keep_what_lies_outside),
		TEST(the_costliest_syscall_comes_last),
		TEST(a_late_call_is_a_sentence),
		TEST(only_evidence_clears_a_process),
		TEST(a_csv_knows_nothing_of_deadlines_or_syscalls),
		TEST(probes_that_distort_are_warned_of),
		TEST(the_page_and_the_text_count_the_overhead_of_children),
		TEST(a_call_is_held_against_its_own_threads_period),
		TEST(figures_do_not_round_into_lies),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
