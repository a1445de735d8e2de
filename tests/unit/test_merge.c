#include "in_memory.h"
#include "rich_snapshot.h"

static struct cbt_snapshot *merged(struct cbt_snapshot *into, struct cbt_snapshot *from)
{
	assert_int_equal(cbt_snapshot_merge(into, from, NULL), 0);
	cbt_snapshot_free(from);
	return into;
}

static void merging_two_equal_runs_doubles_every_count(void **state)
{
	struct cbt_snapshot *one = rich_snapshot(1),
			    *two = merged(rich_snapshot(1), rich_snapshot(1));
	const struct node *socket = &two->nodes.items[RICH_SOCKET];

	(void)state;
	assert_int_equal(two->nodes.count, one->nodes.count);
	VEC_EACH(node, &one->nodes) {
		const struct node *twice = &two->nodes.items[node->id];

		assert_int_equal(node_count(twice), 2 * node_count(node));
		assert_int_equal(twice->oncpu.sum, 2 * node->oncpu.sum);
		assert_int_equal(twice->late, 2 * node->late);
		assert_int_equal(twice->shares.below, 2 * node->shares.below);
		assert_int_equal(twice->shares.exact, node->shares.exact);
		assert_int_equal(twice->by_key.count, node->by_key.count);
	}
	assert_int_equal(two->findings.count, one->findings.count);
	for (size_t i = 0; i < one->findings.count; i++)
		assert_int_equal(two->findings.items[i].count, 2 * one->findings.items[i].count);
	assert_int_equal(socket->by_key.items[1].bytes, 12000);
	assert_int_equal(socket->by_client.count, 3); /* the closed client is one of each run */
	assert_int_equal(two->samples.items[0].count, 1200);
	assert_int_equal(snapshot_lost(two), 14);
	assert_int_equal(two->elapsed_ns, 20000 * MS);
	assert_int_equal(two->late_calls.items[1].start_ns, 19000 * MS);
	assert_int_equal(two->warnings.count, 1);
	cbt_snapshot_free(one);
	cbt_snapshot_free(two);
}

/* Few names, so that runs share some callbacks and siblings share some names. */
static struct cbt_snapshot *random_run(uint64_t seed)
{
	struct cbt_snapshot *snapshot = snapshot_new();

	for (int id = 0; id < 12; id++) {
		char name[] = { (char)('a' + next_random(&seed) % 3), 0 };
		int parent = (int)(next_random(&seed) % (id + 1)) - 1;
		struct node *node = snapshot_add_node(snapshot, parent, NODE_SCOPE, name, NULL);

		for (int i = 0; i < 5; i++)
			rich_record(node, (1 + next_random(&seed) % 20) * US, 0);
		rich_row(&node->by_key,
			 (struct row){ .value = next_random(&seed) % 3, .count = 5 });
		rich_finding(snapshot,
			     (struct finding){ .name = name,
					       .node = id,
					       .count = 1 + next_random(&seed) % 9,
					       .stack = rich_stack(snapshot, name, "m") },
			     US);
	}
	snapshot_normalise(snapshot);
	return snapshot;
}

/* Adds up when runs do, and changes when a figure lands under another path. */
static uint64_t weight(const struct cbt_snapshot *snapshot, int parent, uint64_t path)
{
	uint64_t total = 0;

	CHILD_EACH(node, snapshot, parent) {
		uint64_t here = path * 1000003 + (uint64_t)node->name[0];

		total += weight(snapshot, node->id, here);
		VEC_EACH(bin, &node->duration.bins)
			total += here * bin->value * bin->value * bin->count;
		VEC_EACH(row, &node->by_key)
			total += here * (row->value + 7) * row->count;
		VEC_EACH(finding, &snapshot->findings)
			total += finding->node == node->id ? here * here * finding->count : 0;
	}
	return total;
}

static void merging_random_runs_is_exact_and_associative(void **state)
{
	for (uint64_t seed = 0; seed < 300; seed += 3) {
		struct cbt_snapshot *a = random_run(seed), *b = random_run(seed + 1),
				    *c = random_run(seed + 2);
		uint64_t expected =
			weight(a, NO_NODE, 1) + weight(b, NO_NODE, 1) + weight(c, NO_NODE, 1);
		struct cbt_snapshot *left = merged(merged(a, b), c);
		struct cbt_snapshot *right = merged(
			random_run(seed), merged(random_run(seed + 1), random_run(seed + 2)));

		(void)state;
		assert_int_equal(weight(left, NO_NODE, 1), expected);
		assert_same_report(left, right, "json");
		cbt_snapshot_free(left);
		cbt_snapshot_free(right);
	}
}

static void runs_that_differ_claim_only_what_holds_for_both(void **state)
{
	struct cbt_snapshot *other = rich_snapshot(2), *both;
	struct rendered json;

	(void)state;
	other->pid = 1;
	other->audit = AUDIT_SYSCALLS;
	other->nodes.items[RICH_AUDIO].period_ns = 5 * MS;
	other->modules.items[0].build_id = snapshot_text(other, "feedfacecafe");
	other->machine.items[0].value = snapshot_text(other, "6.12");
	both = merged(rich_snapshot(1), other);
	json = render_as(both, "json");
	assert_int_equal(both->pid, 0);
	assert_int_equal(both->audit, AUDIT_SYSCALLS);
	assert_int_equal(both->machine.count, 1);
	assert_int_equal(both->nodes.items[RICH_AUDIO].period_ns, 5 * MS);
	assert_false(both->nodes.items[RICH_AUDIO].shares.exact);
	assert_contains(json.text, "different periods");
	assert_contains(json.text, "different audits");
	assert_contains(json.text, "\"module\": \"synth#feedface\"");
	free(json.text);
	cbt_snapshot_free(both);
}

static void runs_that_cannot_add_up_are_refused(void **state)
{
	struct cbt_snapshot *a = rich_snapshot(1), *b = rich_snapshot(1);
	struct cbt_error error;

	(void)state;
	b->sample_period_ns *= 2;
	assert_int_equal(cbt_snapshot_merge(a, b, &error), -1);
	assert_contains(error.message, "different rates");
	b->origin = ORIGIN_OBS_CSV;
	assert_int_equal(cbt_snapshot_merge(a, b, &error), -1);
	assert_contains(error.message, "a trace with OBS's CSV");
	assert_int_equal(cbt_snapshot_merge(a, a, &error), -1);
	cbt_snapshot_free(a);
	cbt_snapshot_free(b);
}

static void a_filter_keeps_a_root_with_all_that_is_its_own(void **state)
{
	struct cbt_snapshot *snapshot = rich_snapshot(1);
	struct cbt_error error;

	(void)state;
	assert_int_equal(cbt_snapshot_filter(snapshot, (const char *[]){ "Voice*" }, 1, &error),
			 -1);
	assert_contains(error.message, "the roots are audio, on_socket, never_ran");
	assert_int_equal(cbt_snapshot_filter(snapshot, (const char *[]){ "x", "on_*" }, 2, NULL),
			 0);
	assert_int_equal(snapshot->nodes.count, 2);
	assert_int_equal(snapshot_first_child(snapshot, 0)->duration.sum, 7 * US);
	assert_int_equal(snapshot->findings.count, 1);
	assert_int_equal(snapshot->findings.items[0].node, 0);
	assert_int_equal(snapshot->open_calls.items[0].node, 0);
	assert_int_equal(snapshot->threads.count, 1);
	assert_int_equal(snapshot->late_calls.count + snapshot->samples.count, 0);
	cbt_snapshot_free(snapshot);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(merging_two_equal_runs_doubles_every_count),
		cmocka_unit_test(merging_random_runs_is_exact_and_associative),
		cmocka_unit_test(runs_that_differ_claim_only_what_holds_for_both),
		cmocka_unit_test(runs_that_cannot_add_up_are_refused),
		cmocka_unit_test(a_filter_keeps_a_root_with_all_that_is_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
