#include "in_memory.h"
#include "model/diff.h"
#include "model/names.h"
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

static void add_cycle(struct cbt_snapshot *snapshot, int pid, const char *comm, uint64_t calls)
{
	struct node *node = snapshot_add_node(snapshot, NO_NODE, NODE_CYCLE, "cycle", NULL);

	snapshot_add_process(snapshot, pid, comm, NULL);
	node->pid = pid;
	hist_record(&node->duration, US, calls);
}

static void namesakes_in_two_processes_are_paired_by_process(void **state)
{
	struct cbt_snapshot *old = snapshot_new(), *new = snapshot_new();
	struct diff diff = { 0 };

	(void)state;
	add_cycle(old, 1, "server", 1);
	add_cycle(old, 2, "client", 10);
	add_cycle(old, 3, "before", 100);
	add_cycle(new, 6, "after", 200);
	add_cycle(new, 5, "client", 20);
	add_cycle(new, 4, "server", 2);
	assert_string_equal(node_text(old, &old->nodes.items[1]).text, "cycle (client, pid 2)");
	assert_true(diff_build(&diff, (const struct cbt_snapshot *[]){ old, new }));
	assert_int_equal(diff.nodes.count, 3);
	TABLE_EACH(struct node_pair, pair, &diff.nodes)
		assert_int_equal(node_count(&pair->sum[1]), 2 * node_count(&pair->sum[0]));
	diff_free(&diff);
	merged(old, new);
	assert_int_equal(old->nodes.count, 3);
	assert_int_equal(old->processes.count, 6);
	assert_int_equal(node_count(&old->nodes.items[1]), 30);
	assert_string_equal(node_text(old, &old->nodes.items[1]).text, "cycle #2");
	cbt_snapshot_free(old);
}

static void parts_of_one_run_keep_their_processes_apart(void **state)
{
	struct cbt_snapshot *first = snapshot_new(), *second = snapshot_new();

	(void)state;
	add_cycle(first, 1, "client", 1);
	snapshot_add_process(second, 1, "client", NULL);
	add_cycle(second, 2, "client", 10);
	merged(first, second);
	assert_int_equal(first->nodes.count, 2);
	assert_int_equal(first->nodes.items[1].pid, 2);
	cbt_snapshot_free(first);
}

static void instances_and_periods_survive_a_file_and_a_merge(void **state)
{
	static const char run[] =
		"{\"format_version\":1,\"roots\":[{\"id\":0,\"name\":\"f\",\"instance\":\"%s\"},"
		"{\"id\":1,\"name\":\"f\",\"instance\":\"b\",\"periods\":["
		"{\"period_ns\":20,\"count\":1,\"sum_ns\":5,\"max_ns\":5},"
		"{\"period_ns\":2,\"count\":9,\"sum_ns\":9,\"max_ns\":1}]}]}";
	struct cbt_snapshot *both =
		merged(load_text(long_text(run, "a").text), load_text(long_text(run, "c").text));

	(void)state;
	assert_int_equal(both->nodes.count, 3);
	assert_string_equal(node_text(both, &both->nodes.items[2]).text, "f [c]");
	assert_int_equal(cbt_snapshot_filter(both, (const char *[]){ "f [b]" }, 1, NULL), 0);
	assert_int_equal(both->nodes.count, 1);
	assert_int_equal(node_period(&both->nodes.items[0], 0).count, 18);
	assert_int_equal(node_period(&both->nodes.items[0], 1).max_ns, 5);
	cbt_snapshot_free(both);
}

static void namesakes_of_one_process_are_numbered_unless_the_file_is_older(void **state)
{
	struct cbt_snapshot *run = snapshot_new();
	struct cbt_snapshot *older = load_text("{\"format_version\":1,\"roots\":["
					       "{\"id\":0,\"name\":\"t\",\"kind\":\"thread\"},"
					       "{\"id\":1,\"name\":\"t\",\"kind\":\"thread\"}]}");

	(void)state;
	snapshot_add_process(older, 1, "a", NULL);
	assert_string_equal(node_text(older, &older->nodes.items[1]).text, "t");
	add_cycle(run, 1, "a", 1);
	add_cycle(run, 1, "a", 1);
	assert_string_equal(node_text(run, &run->nodes.items[0]).text, "cycle #1");
	add_cycle(run, 2, "b", 1);
	assert_string_equal(node_text(run, &run->nodes.items[1]).text, "cycle (a, pid 1) #2");
	assert_string_equal(node_text(run, &run->nodes.items[2]).text, "cycle (b, pid 2)");
	cbt_snapshot_free(older);
	cbt_snapshot_free(run);
}

/* Three instances, each with a child of its own, and with CALLS[i] calls. */
static struct cbt_snapshot *run_of_instances(int pid, const char *const *names, const int *calls)
{
	struct cbt_snapshot *run = snapshot_new();

	snapshot_add_process(run, pid, "host", NULL);
	for (int i = 0; i < 6; i++) {
		struct node *node = snapshot_add_node(run, i % 2 ? i - 1 : NO_NODE, NODE_FUNCTION,
						      i % 2 ? "mix" : "work", "host");

		node->pid = pid;
		node->instance = snapshot_text(run, names[i / 2]);
		hist_record(&node->duration, US, (uint64_t)calls[i / 2]);
	}
	return run;
}

static void addresses_that_moved_are_paired_in_order(void **state)
{
	const char *const before[] = { "0xa0", "0xb0", "0xc0" }, *const after[] = { "0xf0", "0xe0",
										    "0xa0" };
	const int calls[] = { 1, 10, 100 }, doubled[] = { 20, 200, 2 };
	struct cbt_snapshot *old = run_of_instances(1, before, calls);
	struct cbt_snapshot *new = run_of_instances(2, after, doubled);
	struct diff diff = { 0 };

	(void)state;
	assert_true(diff_build(&diff, (const struct cbt_snapshot *[]){ old, new }));
	assert_int_equal(diff.nodes.count, 6);
	TABLE_EACH(struct node_pair, pair, &diff.nodes)
		assert_int_equal(node_count(&pair->sum[1]), 2 * node_count(&pair->sum[0]));
	diff_free(&diff);
	merged(old, new);
	assert_int_equal(old->nodes.count, 6);
	assert_int_equal(node_count(&old->nodes.items[5]), 300);
	cbt_snapshot_free(old);
	/* Within one process, another address is another instance. */
	old = merged(run_of_instances(1, before, calls), run_of_instances(1, after, calls));
	assert_int_equal(old->nodes.count, 10);
	cbt_snapshot_free(old);
}

static struct cbt_snapshot *run_of_two_periods(uint64_t drift_ns, uint64_t calls)
{
	struct cbt_snapshot *run = snapshot_new();
	struct node *node = snapshot_add_node(run, NO_NODE, NODE_FUNCTION, "work", NULL);

	node->period_ns = 2 * MS + drift_ns;
	node_add_period_group(node,
			      &(struct period_group){ node->period_ns, calls, calls * US, US });
	node_add_period_group(node,
			      &(struct period_group){ 20 * MS - drift_ns, 1, 3 * MS, 3 * MS });
	hist_record(&node->duration, US, calls);
	hist_record(&node->duration, 3 * MS, 1);
	hist_record(&node->interval, 2 * MS, calls - 1);
	return run;
}

static void near_periods_join_and_none_stands_for_all(void **state)
{
	struct cbt_snapshot *both = merged(run_of_two_periods(16, 10), run_of_two_periods(113, 20));
	struct rendered csv = render_as(both, "csv");
	struct cbt_snapshot *again = load_text(csv.text);

	(void)state;
	assert_int_equal(node_period_count(both->nodes.items), 2);
	assert_int_equal(node_period(both->nodes.items, 0).period_ns, 2 * MS + 113);
	assert_int_equal(node_period(both->nodes.items, 0).count, 30);
	assert_int_equal(again->nodes.items[0].duration.count, 32);
	assert_int_equal(again->nodes.items[0].period_ns, 0);
	free(csv.text);
	cbt_snapshot_free(again);
	cbt_snapshot_free(both);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(merging_two_equal_runs_doubles_every_count),
		cmocka_unit_test(merging_random_runs_is_exact_and_associative),
		cmocka_unit_test(runs_that_differ_claim_only_what_holds_for_both),
		cmocka_unit_test(runs_that_cannot_add_up_are_refused),
		cmocka_unit_test(namesakes_in_two_processes_are_paired_by_process),
		cmocka_unit_test(parts_of_one_run_keep_their_processes_apart),
		cmocka_unit_test(instances_and_periods_survive_a_file_and_a_merge),
		cmocka_unit_test(namesakes_of_one_process_are_numbered_unless_the_file_is_older),
		cmocka_unit_test(addresses_that_moved_are_paired_in_order),
		cmocka_unit_test(near_periods_join_and_none_stands_for_all),
		cmocka_unit_test(a_filter_keeps_a_root_with_all_that_is_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
