#include "in_memory.h"
#include "rich_snapshot.h"

static void the_accessors_reach_every_part(void **state)
{
	struct cbt_snapshot *snapshot = rich_snapshot(1);
	const struct cbt_node *audio = cbt_snapshot_first_root(snapshot),
			      *socket = cbt_node_next_sibling(audio);
	const struct cbt_node *render = cbt_node_first_child(audio);
	const struct cbt_hist *filter =
		cbt_node_hist(cbt_node_first_child(render), CBT_HIST_DURATION);
	const struct cbt_finding *futex = cbt_snapshot_finding(snapshot, 1);
	const struct cbt_call *blocked = cbt_snapshot_late_call(snapshot, 1);
	uint64_t value, count;
	int tid;

	(void)state;
	assert_ptr_equal(cbt_node_parent(render), audio);
	assert_null(cbt_node_next_sibling(render));
	assert_int_equal(cbt_node_figure(socket, CBT_NODE_COUNT), 66);
	assert_int_equal(cbt_node_figure(audio, CBT_NODE_LATE), 2);
	assert_int_equal(cbt_hist_percentile(filter, 99), 150 * US);
	assert_true(cbt_hist_bin(filter, 1, &value, &count));
	assert_int_equal(value * count, 150 * US * RICH_CALLS);
	assert_false(cbt_hist_bin(filter, 2, &value, &count));
	assert_string_equal(cbt_row_label(cbt_node_key_row(socket, 1)), "LWS_CALLBACK_RECEIVE");
	assert_false(cbt_row_value(cbt_node_key_row(socket, 2), &value));
	assert_null(cbt_node_client_row(socket, 2));
	assert_string_equal(cbt_finding_detail(futex), "WAIT");
	assert_ptr_equal(cbt_finding_node(snapshot, futex), render);
	assert_int_equal(cbt_frame_line(cbt_finding_frame(futex, 1)), 31);
	assert_null(cbt_finding_frame(futex, 5));
	assert_int_equal(cbt_call_breakdown_ns(blocked, cbt_call_cause(blocked)), 17 * MS);
	assert_string_equal(cbt_call_culprit(blocked, &tid), "loader");
	assert_int_equal(tid, 4244);
	assert_string_equal(cbt_snapshot_loss(snapshot, 0, &count), "stacks");
	assert_int_equal(count, cbt_snapshot_lost(snapshot));
	cbt_snapshot_free(snapshot);
}

static void render_options_are_read_as_the_command_line_spells_them(void **state)
{
	struct cbt_render_options options = { 0 }, capture = { 0 };

	(void)state;
	assert_int_equal(cbt_render_options_set(&options, "format", "tree,Late", NULL), 0);
	assert_int_equal(cbt_render_options_set(&options, "hist", "wakeup", NULL), 0);
	assert_int_equal(cbt_render_options_set(&options, "linear", "0ms:2ms:100000", NULL), 0);
	assert_int_equal(options.sections, SECTION_TREE | SECTION_LATE);
	assert_int_equal(options.hists, SHOW_WAKEUP);
	assert_int_equal(options.linear.high, 20 * options.linear.step);
	assert_int_equal(cbt_render_output_kind(&options), CBT_OUTPUT_TEXT);
	assert_int_equal(cbt_render_options_set(&capture, "format", "capture", NULL), 0);
	assert_int_equal(cbt_render_output_kind(&capture), CBT_OUTPUT_BINARY);
}

static void bad_render_options_are_usage_errors(void **state)
{
	static const char *const cases[][3] = {
		{ "format", "xml", "unknown format 'xml'" },
		{ "format", "", "unknown format" },
		{ "format", "json,tree", "-o" },
		{ "format", "tree,json", "-o" },
		{ "format", "json,csv", "-o" },
		{ "hist", "cpu", "oncpu" },
		{ "linear", "1ms:2ms", "LO:HI:STEP" },
		{ "linear", "2ms:1ms:1us", "HI above LO" },
		{ "linear", "0:1s:1", "larger STEP" },
		{ "owner", "me", "UID:GID" },
		{ "shiny", NULL, "unknown" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct cbt_render_options options = { 0 };
		struct cbt_error error;

		assert_int_equal(cbt_render_options_set(&options, cases[i][0], cases[i][1], &error),
				 -1);
		assert_int_equal(error.status, CBT_BAD_USAGE);
		assert_contains(error.message, cases[i][2]);
	}
}

static void stages_are_recorded_in_order(void **state)
{
	struct cbt_snapshot *snapshot = snapshot_new();
	struct rendered json;

	(void)state;
	assert_int_equal(cbt_snapshot_set_stage(snapshot, 1, "late", 0, NULL), -1);
	assert_int_equal(cbt_snapshot_set_stage(snapshot, 0, "run", 3, NULL), 0);
	assert_int_equal(cbt_snapshot_set_value(snapshot, 0, "fps", "1", NULL), 0);
	assert_int_equal(cbt_snapshot_set_value(snapshot, 0, "fps", "60", NULL), 0);
	json = render_as(snapshot, "json");
	assert_contains(json.text,
			"{\"command\": \"run\", \"status\": 3, \"values\": {\"fps\": \"60\"}}");
	free(json.text);
	cbt_snapshot_free(snapshot);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_accessors_reach_every_part),
		cmocka_unit_test(render_options_are_read_as_the_command_line_spells_them),
		cmocka_unit_test(bad_render_options_are_usage_errors),
		cmocka_unit_test(stages_are_recorded_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
