/* Whatever the nodes, findings and samples claim, the view's times add up to the roots'. */
#include "format/format.h"
#include "format/profile/lines.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static uint64_t random_below(uint64_t limit)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005U + 1442695040888963407U;
	return (state >> 20) % limit;
}

static const char *random_name(void)
{
	static const char *const names[] = { "a", "b", "c;d", "<e>" };

	return names[random_below(ARRAY_LENGTH(names))];
}

static uint64_t random_time(void)
{
	return random_below(UINT64_C(1) << random_below(44));
}

static const struct stack *random_stack(struct cbt_snapshot *snapshot)
{
	struct stack_frame frames[6];

	for (size_t i = 0; i < ARRAY_LENGTH(frames); i++)
		frames[i] =
			(struct stack_frame){ .function = random_below(5) ? random_name() : NULL,
					      .address = random_below(2),
					      .inlined = !random_below(4) };
	return snapshot_stack(snapshot, frames, random_below(7), random_below(2));
}

static void add_random_node(struct cbt_snapshot *snapshot, struct weights *roots)
{
	int parent = (int)random_below(snapshot->nodes.count + 1) - 1;
	struct node *node =
		snapshot_add_node(snapshot, parent, random_below(NODE_KINDS), random_name(), NULL);

	assert_true(hist_record(&node->duration, random_time(), 3));
	assert_true(hist_record(&node->oncpu, random_time(), 3));
	node->blocked_ns = random_time();
	if (parent == NO_NODE)
		weights_add(roots, &(struct weights){ { 0, node->duration.sum, node->oncpu.sum,
							node->blocked_ns } });
	roots->of[MEASURE_CALLS] += 3;
}

static void add_random_claims(struct cbt_snapshot *snapshot, struct weights *roots)
{
	struct finding *finding = VEC_ADD(&snapshot->findings);
	struct sample *sample = VEC_ADD(&snapshot->samples);

	*finding = (struct finding){ .kind = random_below(FINDING_KINDS),
				     .scope = random_below(SCOPE_COUNT),
				     .name = snapshot_text(snapshot, random_name()),
				     .node = (int)random_below(snapshot->nodes.count),
				     .count = 2,
				     .blocked_ns = random_time(),
				     .stack = random_stack(snapshot) };
	assert_true(hist_record(&finding->duration, random_time(), 2));
	*sample = (struct sample){ (int)random_below(snapshot->nodes.count), random_below(100),
				   random_stack(snapshot) };
	roots->of[MEASURE_CALLS] += 2;
}

static void write_every_format(const struct cbt_snapshot *snapshot)
{
	const struct cbt_render_options options = { 0 };
	FILE *out = fopen("/dev/null", "w");

	assert_non_null(out);
	for (size_t i = 0; i < format_count; i++)
		assert_int_equal(formats[i].write(snapshot, &options, out, NULL), 0);
	fclose(out);
}

static void totals_are_those_of_the_roots(void **state)
{
	(void)state;
	for (int round = 0; round < 300; round++) {
		struct cbt_snapshot *snapshot = snapshot_new();
		struct weights roots = { 0 };
		struct lines lines;

		snapshot->sample_period_ns = random_time();
		for (int i = 0; i <= round % 12; i++)
			add_random_node(snapshot, &roots);
		for (int i = 0; i < round % 20; i++)
			add_random_claims(snapshot, &roots);
		assert_true(lines_build(&lines, snapshot));
		assert_memory_equal(&lines.total, &roots, sizeof(roots));
		lines_free(&lines);
		write_every_format(snapshot);
		cbt_snapshot_free(snapshot);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(totals_are_those_of_the_roots) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
