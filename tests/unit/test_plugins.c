#include "verdicts.h"

#include "model/plugins.h"
#include "plugins/bundle.h"

static void add_code(const char *module, uint64_t start, uint64_t size, const char *name)
{
	*VEC_ADD(&snapshot->plugin_code) =
		(struct plugin_code){ snapshot_text(snapshot, module), start, size,
				      snapshot_plugin(snapshot,
						      (struct plugin){ "lv2", NULL, name, 0 }) };
}

/* In the C library, called from an inner function of MODULE, called from RUN there. */
static const struct stack *stack_in(const char *module, uint64_t run)
{
	const struct stack_frame frames[] = { { .module = "libm.so.6", .function = "powf" },
					      { .module = module, .address = 0x900 },
					      { .module = module, .address = run },
					      { .module = "synth", .function = "process" } };

	return snapshot_stack(snapshot, frames, ARRAY_LENGTH(frames), false);
}

/* Short, as those of an audio thread are, so that it has a sample or two. */
static void late_in(const char *module, uint64_t run)
{
	struct call *call = miss(CAUSE_CPU, NULL, NULL);

	call->duration_ns = call->breakdown[CAUSE_CPU] = 12 * MS;
	call->stack = stack_in(module, run);
	*VEC_ADD(&call->hot_spots) = (struct hot_spot){ call->stack, 1, 0, 0 };
}

static void a_stray_sample_blames_no_plug_in(void **state)
{
	(void)state;
	add_code("burn.so", 0, 0, "Burn");
	add_code("gain.so", 0, 0, "Gain");
	late_in("gain.so", 0x100);
	for (int i = 0; i < 5; i++)
		late_in("burn.so", 0x100);
	assert_first("slow_code: Burn");
	assert_int_equal(first.count, 5);
	assert_string_equal(told(&verdict.problems.items[1]).text, "slow_code: audio");
}

static void a_process_function_tells_the_plug_ins_of_one_file_apart(void **state)
{
	(void)state;
	add_code("many.so", 0, 0, "many.so");
	add_code("many.so", 0x100, 0x20, "Reverb");
	add_code("many.so", 0x120, 0x20, "Delay");
	assert_string_equal(plugin_code_of(snapshot, stack_in("many.so", 0x11f))->plugin.name,
			    "Reverb");
	assert_string_equal(plugin_code_of(snapshot, stack_in("many.so", 0x140))->plugin.name,
			    "many.so");
	assert_null(plugin_code_of(snapshot, stack_in("other.so", 0x100)));
	late_in("many.so", 0x120);
	assert_first("slow_code: Delay");
}

static void a_plug_in_that_was_preempted_is_not_blamed(void **state)
{
	(void)state;
	add_code("burn.so", 0, 0, "Burn");
	miss(CAUSE_PREEMPTED, NULL, &hog)->stack = stack_in("burn.so", 0x100);
	assert_first("preempted: hog");
}

static void an_instance_is_added_up_over_its_threads(void **state)
{
	struct plugin_totals totals = { 0 };

	(void)state;
	for (int i = 0; i < 3; i++) {
		struct node *node =
			snapshot_add_node(snapshot, 0, NODE_FUNCTION, "Burn", "burn.so");

		node->plugin = snapshot_plugin(
			snapshot, (struct plugin){ "lv2", "urn:b", "Burn", 1 + (i > 0) });
		hist_record(&node->duration, (1 + i) * MS, 10);
	}
	assert_true(plugin_totals_build(&totals, snapshot));
	assert_int_equal(totals.count, 2);
	assert_int_equal(totals.items[0].node->plugin.instance, 2);
	assert_int_equal(totals.items[0].calls, 20);
	assert_int_equal(totals.items[0].worst_ns, 3 * MS);
	assert_float_equal(totals.items[0].load, 2.5 * MS / audio()->period_ns, 1e-6);
	plugin_totals_free(&totals);
}

static void endless_nesting_keeps_what_came_before_it(void **state)
{
	const size_t depth = 1 << 20;
	static const char head[] = "<urn:a> <http://usefulinc.com/ns/doap#name> \"A\" ; <urn:p> ";
	struct bundle bundle = { .root = -1 };
	char *text = calloc(sizeof(head) + depth, 1);

	(void)state;
	memset(stpcpy(text, head), '(', depth);
	bundle_parse(&bundle, "/a.lv2/manifest.ttl", text, true);
	assert_string_equal(bundle_name(&bundle, bundle_find(&bundle, "urn:a")), "A");
	bundle_free(&bundle);
	free(text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_stray_sample_blames_no_plug_in),
		TEST(a_process_function_tells_the_plug_ins_of_one_file_apart),
		TEST(a_plug_in_that_was_preempted_is_not_blamed),
		TEST(an_instance_is_added_up_over_its_threads),
		TEST(endless_nesting_keeps_what_came_before_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
