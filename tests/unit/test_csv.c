#include "in_memory.h"
#include "rich_snapshot.h"

#define HEADER "id,parent_id,name_id,parent_name_id,name,time_between_calls,time_delta_µs,count"
#define CLEAN                                                                                      \
	HEADER "\n0xa,(nil),0x1,(nil),mix(a, é),0,1500,2\n0xa,(nil),0x1,(nil),mix(a, "            \
	       "é),25000,25001,1\n0xb,0xa,0x2,0x1,child,0,7,1200\n"

static void obs_own_file_is_read_and_survives_a_round_trip(void **state)
{
	struct cbt_snapshot *obs = cbt_snapshot_load("tests/data/obs/obs-29.0.2.csv.gz", 0, NULL),
			    *again;
	const struct node *hotkeys = snapshot_node(obs, obs->nodes.items[0].next_sibling);
	struct rendered csv = render_as(obs, "csv");

	(void)state;
	assert_int_equal(obs->nodes.count, 62);
	assert_int_equal(obs->nodes.items[0].duration.sum, 485789 * US);
	assert_string_equal(hotkeys->name, "obs_hotkey_thread(25\u00a0ms)");
	assert_int_equal(hotkeys->period_ns, 25 * MS);
	again = load_text(csv.text);
	assert_same_report(obs, again, "json");
	free(csv.text);
	cbt_snapshot_free(again);
	cbt_snapshot_free(obs);
}

static void a_spreadsheets_copy_reads_like_the_original(void **state)
{
	static const char *const copies[] = {
		"\xef\xbb\xbf" HEADER "\r\n\r\n0xa,(nil),0x1,(nil),\"mix(a, "
		"é)\",0,\"1,500\",2\r\n,,,\r\n0xa,(nil),0x1,(nil),\"mix(a, "
		"é)\",25000,25001.00,1\r\n0xb,0xa,0x2,0x1,child,0,7,1200",
		"sep=;\rProfile\rID;Parent "
		"ID;name_id;parent_name_id;Name;time_between_calls;time_delta_\xb5s;Count\r0xA;("
		"nil);0x1;(nil);mix(a, \xe9);0;1.500;2,0\r0xa;;0x1;;mix(a, \xe9);25 "
		"000;25001;1\r0xb;0xa;0x2;0x1; child ;0;7;1200\r",
		HEADER ",\n0xb,0xa,0x2,0x1,child,0,7,1200,\n0xa,(nil),0x1,(nil),mix(a,\" "
		       "é)\",0,1500,2\n0xa,(nil),0x1,(nil),mix(a, é),25000,25001,1\n",
		"count\tname\tid\tparent_id\ttime_delta_us\ttime_between_calls\n2\tmix(a, "
		"é)\t000A\t0000\t1500\t0\n1\tmix(a, "
		"é)\t000A\t0000\t25001\t25000\n1200\tchild\t000B\t000A\t7\t0\n",
		HEADER
		"\n0xa,(nil),0x1,(nil),mix(a, é),0E+00,1.5E+03,2\n0xa,(nil),0x1,(nil),mix(a, "
		"é),2.5e4,25001,1\n0xb,0xa,0x2,0x1,child,0,7,1200\nTotal,,,,,25000,26508,1203\n",
	};
	struct cbt_snapshot *clean = load_text(CLEAN);

	(void)state;
	assert_string_equal(clean->nodes.items[0].name, "mix(a, é)");
	assert_int_equal(clean->nodes.items[0].duration.sum, 3 * MS);
	assert_int_equal(clean->nodes.items[1].duration.count, 1200);
	for (size_t i = 0; i < ARRAY_LENGTH(copies); i++) {
		struct cbt_snapshot *copy = load_text(copies[i]);

		assert_same_report(clean, copy, "json");
		cbt_snapshot_free(copy);
	}
	cbt_snapshot_free(clean);
}

static void utf16_reads_like_utf8(void **state)
{
	static const unsigned short wide[] = u"\ufeff" CLEAN;
	struct cbt_snapshot *clean = load_text(CLEAN),
			    *copy = load_bytes(wide, sizeof(wide) - 2, NULL);

	(void)state;
	assert_non_null(copy);
	assert_same_report(clean, copy, "json");
	cbt_snapshot_free(copy);
	cbt_snapshot_free(clean);
}

static void names_are_never_formulas_and_come_back_exactly(void **state)
{
	static const char *const names[][2] = {
		{ "=1+1", ",'=1+1," },
		{ "-[View draw]", ",'-[View draw]," },
		{ "'@x", ",''@x," },
		{ "'plain", ",'plain," },
		{ "+a,\"b\"", ",\"'+a,\"\"b\"\"\"," },
		{ "a;b", ",\"a;b\"," },
		{ " =x ", ",\"' =x \"," },
		{ " x", ",\" x\"," },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		struct cbt_snapshot *snapshot = snapshot_new(), *loaded;
		struct rendered csv;

		hist_record(&snapshot_add_node(snapshot, NO_NODE, NODE_SCOPE, names[i][0], NULL)
				     ->duration,
			    US, 1);
		csv = render_as(snapshot, "csv");
		assert_contains(csv.text, names[i][1]);
		loaded = load_text(csv.text);
		assert_string_equal(loaded->nodes.items[0].name, names[i][0]);
		free(csv.text);
		cbt_snapshot_free(loaded);
		cbt_snapshot_free(snapshot);
	}
}

static void bucketed_times_keep_their_exact_ends(void **state)
{
	struct cbt_snapshot *snapshot = snapshot_new();
	struct node *node = snapshot_add_node(snapshot, NO_NODE, NODE_FUNCTION, "f", NULL);
	struct rendered csv;

	(void)state;
	hist_add_totals(&node->duration, 5, 995400, 1004500, 5 * MS);
	hist_add_bin(&node->duration, MS, 5);
	csv = render_as(snapshot, "csv");
	assert_string_equal(
		csv.text, HEADER
		"\n0x10000000,(nil),0x20000000,(nil),f,0,1005,1\n0x10000000,(nil),0x20000000,(nil),"
		"f,0,1000,3\n0x10000000,(nil),0x20000000,(nil),f,0,995,1\n");
	free(csv.text);
	cbt_snapshot_free(snapshot);
}

static void bad_rows_are_refused_with_their_line(void **state)
{
	(void)state;
	assert_refused(HEADER "\n", "no rows");
	assert_refused("id,parent_id,name,time_delta_us,count\n", "no column time_between_calls");
	assert_refused(CLEAN "0xb,0xa,0x2,0x1,child,0,7", "line 5 has no count");
	assert_refused(CLEAN "0xb,0xa,0x2,0x1,child,0,-7,1", "line 5: time_delta_µs is '-7'");
	assert_refused(CLEAN "0xb,0xa,0x2,0x1,child,0,1.234,1", "'1.234', not a whole number");
	assert_refused(CLEAN "0xb,0xa,0x2,0x1,child,0,999999999999,999999999999", "century");
	assert_refused(CLEAN "0xb,0xa,0x2,0x1,child,0,1.25E+01,1", "not a whole number");
	assert_refused(CLEAN "1.2E+45,0xa,0x2,0x1,child,0,7,1", "import the ids as text");
	assert_refused(CLEAN "0xb,0xa,0x2,0x1,other,0,7,1", "another name or parent");
	assert_refused(CLEAN "0xc,0xd,0x2,0x1,orphan,0,7,1", "no row has the id");
	assert_refused(CLEAN "0xc,0xc,0x2,0x1,loop,0,7,1", "circle");
}

static void a_cut_inside_the_last_number_is_warned_of(void **state)
{
	struct cbt_snapshot *whole = load_text(CLEAN),
			    *cut = load_bytes(CLEAN, strlen(CLEAN) - 2, NULL);

	(void)state;
	assert_int_equal(whole->warnings.count, 0);
	assert_int_equal(cut->warnings.count, 1);
	assert_contains(cut->warnings.items[0], "cut short");
	cbt_snapshot_free(cut);
	cbt_snapshot_free(whole);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(obs_own_file_is_read_and_survives_a_round_trip),
		cmocka_unit_test(a_spreadsheets_copy_reads_like_the_original),
		cmocka_unit_test(utf16_reads_like_utf8),
		cmocka_unit_test(names_are_never_formulas_and_come_back_exactly),
		cmocka_unit_test(bucketed_times_keep_their_exact_ends),
		cmocka_unit_test(bad_rows_are_refused_with_their_line),
		cmocka_unit_test(a_cut_inside_the_last_number_is_warned_of),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
