#include "in_memory.h"
#include "rich_snapshot.h"

#define REPORT(fields) "{\"format_version\":1," fields "}"
#define ROOT(fields) REPORT("\"roots\":[{\"id\":0,\"name\":\"f\"," fields "}]")

static void a_loaded_report_renders_like_the_original_in_every_format(void **state)
{
	static const char *const carriers[] = { "capture", "json" };
	struct cbt_snapshot *original = rich_snapshot(1);

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(carriers); i++) {
		struct rendered file = render_as(original, carriers[i]);
		struct cbt_snapshot *loaded = load_bytes(file.text, file.size, NULL);

		assert_non_null(loaded);
		for (size_t format = 0; format < format_count; format++)
			if (formats[format].name)
				assert_same_report(original, loaded, formats[format].name);
		cbt_snapshot_free(loaded);
		free(file.text);
	}
	cbt_snapshot_free(original);
}

static void the_json_spells_times_keys_and_names_exactly(void **state)
{
	struct cbt_snapshot *snapshot = rich_snapshot(1);
	struct rendered json = render_as(snapshot, "json");

	(void)state;
	assert_contains(json.text, "\"started_at\": \"2023-11-14T18:43:20.012345678-03:30\"");
	assert_contains(json.text, "\"key\": -9223372036854775808,");
	assert_contains(json.text, "\"key\": 18446744073709551615,");
	assert_contains(json.text, "\"client\": \"0xffffffffffffffff\"");
	assert_contains(json.text, "\"=cmd|'<b>\\\"x\\\", y;\\\\ é?[31m\"");
	assert_contains(json.text, "\"log2\": [[65536,1000],[131072,1000]]");
	free(json.text);
	cbt_snapshot_free(snapshot);
}

static void without_bins_the_stated_percentiles_hold_and_the_report_warns(void **state)
{
	struct cbt_snapshot *snapshot = load_text(
		ROOT("\"duration_ns\":{\"count\":1000,\"min\":600,\"max\":3000,\"sum\":1200000,"
		     "\"p50\":1100,\"p99\":1900,\"log2\":[[512,100],[1024,898],[2048,2]]}"));

	(void)state;
	assert_int_equal(hist_percentile(&snapshot->nodes.items[0].duration, 50), 1100);
	assert_int_equal(hist_percentile(&snapshot->nodes.items[0].duration, 99), 1900);
	assert_int_equal(snapshot->warnings.count, 1);
	cbt_snapshot_free(snapshot);
}

static void an_older_file_gets_its_process_and_the_sources_of_its_periods(void **state)
{
	struct cbt_snapshot *snapshot =
		load_text(REPORT("\"target\":{\"pid\":7,\"comm\":\"synth\"},\"roots\":[{\"id\":0},"
				 "{\"id\":1,\"period_ns\":5,\"period_inferred\":false},"
				 "{\"id\":2,\"period_ns\":5,\"period_inferred\":true}]"));

	(void)state;
	assert_string_equal(snapshot_process(snapshot, 7)->name, "synth");
	assert_int_equal(snapshot->nodes.items[0].pid, 7);
	assert_int_equal(snapshot->nodes.items[0].period_source, PERIOD_NONE);
	assert_int_equal(snapshot->nodes.items[1].period_source, PERIOD_GIVEN);
	assert_int_equal(snapshot->nodes.items[2].period_source, PERIOD_INFERRED);
	cbt_snapshot_free(snapshot);
}

static void ids_may_have_holes(void **state)
{
	struct cbt_snapshot *snapshot = load_text(
		REPORT("\"findings\":[{\"node\":90}],\"roots\":[{\"id\":7.0,\"children\":[{"
		       "\"id\":90,\"name\":\"b\"}]},{\"id\":8}]"));

	(void)state;
	assert_string_equal(snapshot_node(snapshot, snapshot->findings.items[0].node)->name, "b");
	assert_int_equal(snapshot->nodes.items[2].parent, 0);
	cbt_snapshot_free(snapshot);
}

static void a_file_cut_anywhere_is_refused(void **state)
{
	struct cbt_snapshot *snapshot = rich_snapshot(1);
	struct rendered files[] = { render_as(snapshot, "capture"), render_as(snapshot, "json") };
	struct cbt_error error;

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
		for (size_t cut = 2; cut + 2 < files[i].size; cut += 1 + cut / 16) {
			assert_null(load_bytes(files[i].text, files[i].size - cut, &error));
			assert_contains(error.message, "cut short");
		}
	}
	files[0].text[files[0].size - 6] ^= 1;
	assert_null(load_bytes(files[0].text, files[0].size, &error));
	assert_contains(error.message, "compressed data is damaged");
	free(files[0].text);
	free(files[1].text);
	cbt_snapshot_free(snapshot);
}

static void bad_documents_are_refused_with_their_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "", "empty" },
		{ "\177ELF\2\1\1", "not a cbtrace capture" },
		{ "{}", "not a cbtrace report" },
		{ "{\"modules\":3}", "not a cbtrace report" },
		{ "{\"format_version\":2,\"roots\":5}", "upgrade cbtrace" },
		{ REPORT("\"a\":1") "\n" REPORT("\"a\":1"), "several reports" },
		{ REPORT("\"a\":1") "x", "other text" },
		{ REPORT("\"a\":[1,]"), "expected a value" },
		{ REPORT("\"elapsed_ns\":-1"), "elapsed_ns" },
		{ REPORT("\"elapsed_ns\":1.05"), "whole number" },
		{ REPORT("\"elapsed_ns\":1e99"), "whole number" },
		{ REPORT("\"elapsed_ns\":18446744073709551617"), "whole number" },
		{ REPORT("\"started_at\":\"9999-01-01T00:00:00Z\""), "RFC 3339" },
		{ REPORT("\"roots\":[],\"roots\":[]"), "twice" },
		{ REPORT("\"roots\":[{\"id\":1},{\"id\":1}]"), "no id of its own" },
		{ REPORT("\"roots\":[{\"id\":1,\"children\":[{\"id\":0}]}]"), "below its parent" },
		{ REPORT("\"findings\":[{\"node\":3}]"), "does not hold" },
		{ REPORT("\"late_calls\":[{}]"), "does not hold" },
		{ REPORT("\"findings\":[{\"kind\":\"sin\"}]"), "'sin' is unknown" },
		{ ROOT("\"duration_ns\":{\"count\":1,\"bins\":[[5,2]]}"), "does not add up" },
		{ ROOT("\"duration_ns\":{\"count\":2,\"bins\":[[5,1],[4,1]]}"), "does not add up" },
		{ ROOT("\"series\":{\"bins\":[[1,1,1,0]]}"), "series" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		assert_refused(cases[i][0], cases[i][1]);
}

static void the_depth_limit_is_exact(void **state)
{
	struct cbt_snapshot *snapshot = snapshot_new();
	struct rendered json, csv;

	(void)state;
	for (int depth = 1; depth <= TREE_MAX_DEPTH + 1; depth++) {
		hist_record(
			&snapshot_add_node(snapshot, depth - 2, NODE_SCOPE, "f", NULL)->duration,
			US, 1);
		if (depth < TREE_MAX_DEPTH)
			continue;
		json = render_as(snapshot, "json");
		csv = render_as(snapshot, "csv");
		if (depth == TREE_MAX_DEPTH) {
			cbt_snapshot_free(load_text(json.text));
			cbt_snapshot_free(load_text(csv.text));
		} else {
			assert_refused(json.text, "deeper than the limit of 256");
			assert_refused(csv.text, "deeper than the limit of 256");
		}
		free(json.text);
		free(csv.text);
	}
	cbt_snapshot_free(snapshot);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_loaded_report_renders_like_the_original_in_every_format),
		cmocka_unit_test(the_json_spells_times_keys_and_names_exactly),
		cmocka_unit_test(without_bins_the_stated_percentiles_hold_and_the_report_warns),
		cmocka_unit_test(an_older_file_gets_its_process_and_the_sources_of_its_periods),
		cmocka_unit_test(ids_may_have_holes),
		cmocka_unit_test(a_file_cut_anywhere_is_refused),
		cmocka_unit_test(bad_documents_are_refused_with_their_cause),
		cmocka_unit_test(the_depth_limit_is_exact),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
