#include "api/gate.h"
#include "format/junit.h"
#include "small_snapshot.h"

static char *text;
static struct cbt_snapshot *run, *baseline;

static int check_with(const char *rules, const char *suppressions)
{
	FILE *in = fmemopen((void *)suppressions, strlen(suppressions), "r"), *out;
	struct cbt_gate *gate = cbt_gate_new();
	size_t size;
	int result;

	assert_int_equal(cbt_gate_add_rules(gate, rules, NULL), 0);
	assert_int_equal(gate_read_suppressions(gate, in, "file", NULL), 0);
	fclose(in);
	if (baseline)
		assert_int_equal(cbt_gate_set_baseline(gate, baseline, NULL), 0);
	free(text);
	out = open_memstream(&text, &size);
	result = cbt_gate_check(gate, run, out, NULL);
	fclose(out);
	cbt_gate_free(gate);
	return result;
}

#define assert_gate(rules, result) assert_int_equal(check_with(rules, "\n"), CBT_GATE_##result)

static int set_up(void **state)
{
	(void)state;
	run = small_snapshot();
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	cbt_snapshot_free(run);
	cbt_snapshot_free(baseline);
	free(text);
	text = NULL;
	baseline = NULL;
	return 0;
}

static void malformed_rules_name_their_remedy(void **state)
{
	static const char *const cases[][2] = {
		{ "p99", "quote it" },	       { "p99>2", "no unit" },
		{ "p101>1ms", "not a rule" },  { "malloc", "not a rule" },
		{ "late>5", "share" },	       { "alloc>3", "no limit" },
		{ "offcpu.max>1ms", "count" }, { ":alloc", "not a rule" },
		{ " , ", "no rule" },	       { "audio:glitch", "whole run" },
	};
	struct cbt_gate *gate = cbt_gate_new();
	struct cbt_error error;

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		assert_int_equal(cbt_gate_add_rules(gate, cases[i][0], &error), -1);
		assert_int_equal(error.status, CBT_BAD_USAGE);
		assert_contains(error.message, cases[i][1]);
	}
	assert_int_equal(cbt_gate_add_rules(gate, "Lock, blocked,syscalls,p99>1ms", &error), 0);
	assert_string_equal(cbt_gate_audits(gate), "locks,syscalls");
	cbt_gate_free(gate);
}

static void limits_trip_only_when_passed(void **state)
{
	struct node *node = snapshot_add_node(run, 0, NODE_FUNCTION, "a::b<c>", "synth");

	(void)state;
	hist_record(&node->duration, 1, 1000);
	hist_record(&node->oncpu, 1, 999);
	hist_record(&node->oncpu, 2 * MILLISECOND, 1);
	run->nodes.items[0].late = 1;
	assert_gate("max>1ms,late>0.1%,a::b<c>:oncpu.p99>1ms,a*:mean>1ms", PASSED);
	assert_gate("max>999us", TRIPPED);
	assert_gate("late>0.09%", TRIPPED);
	assert_gate("late", TRIPPED);
	assert_gate("a::b<c>:oncpu.p99.9>1ms", TRIPPED);
	*VEC_ADD(&run->open_calls) = (struct open_call){ .age_ns = 50 * MILLISECOND };
	assert_gate("max>20ms", TRIPPED);
}

static void add_delayed_calls(uint64_t ns, uint64_t ours, uint64_t count)
{
	struct node *node = run->nodes.items;
	struct excuse *excuse = excuse_for(&node->excused, CBT_HIST_DURATION);

	hist_record(&node->duration, ns, count);
	hist_record(&excuse->measured, ns, count);
	hist_record(&excuse->without_tracer, ns - ours, count);
	node->late += count;
	node->excused.late += ns - ours <= node->deadline_ns ? count : 0;
}

static void only_our_own_share_of_a_delay_is_excused(void **state)
{
	(void)state;
	add_delayed_calls(12 * MILLISECOND, 10 * MILLISECOND, 100);
	assert_gate("late,max>2ms,p99>2ms,mean>1.1ms", PASSED);
	assert_contains(text, "Excused: audio broke 'max>2ms' only by delays that cbtrace");
	assert_gate("p99>1.9ms", TRIPPED);
	assert_gate("max>20ms", PASSED);
	assert_lacks(text, "Excused");
	add_delayed_calls(30 * MILLISECOND, 15 * MILLISECOND, 1);
	assert_gate("late", TRIPPED);
	assert_contains(text, "late in 1 of 1101 calls");
	assert_gate("max>14ms", TRIPPED);
	assert_contains(text, "it is 15 ms");
	run->nodes.items[0].withdrawn = true;
	assert_gate("syscall", NO_EVIDENCE);
}

static void it_never_passes_on_no_evidence(void **state)
{
	(void)state;
	assert_gate("syscall,alloc,late", PASSED);
	assert_gate("lock", NO_EVIDENCE);
	assert_contains(text, "--audit locks");
	assert_gate("other:max>1ms", NO_EVIDENCE);
	assert_gate("wakeup.max>1ms", NO_EVIDENCE);

	snapshot_add_loss(run, "marks", 1);
	assert_gate("alloc", PASSED);
	snapshot_add_loss(run, "findings", 1);
	assert_gate("alloc", NO_EVIDENCE);
	assert_gate("late", PASSED);
	run->nodes.items[0].deadline_ns = 0;
	assert_gate("late", NO_EVIDENCE);

	snapshot_add_node(run, NO_NODE, NODE_FUNCTION, "idle", "synth");
	assert_gate("max>1s", NO_EVIDENCE);
	assert_contains(text, "idle never ran");
	assert_gate("audio:max>1s", PASSED);
	snapshot_add_loss(run, "a reason of a later version", 1);
	assert_gate("audio:max>1s", NO_EVIDENCE);
}

static void the_framework_is_not_the_application(void **state)
{
	(void)state;
	add_finding(run, FINDING_SYSCALL, "futex", "wake_next", 1)->scope = SCOPE_FRAMEWORK;
	assert_gate("syscall", PASSED);
	add_finding(run, FINDING_SYSCALL, "futex", "wait", 1);
	assert_gate("syscall", TRIPPED);
	assert_gate("blocked", PASSED);
	run->findings.items[1].blocked = 1;
	assert_gate("blocked", TRIPPED);
}

static void the_suggested_line_suppresses(void **state)
{
	char *line;

	(void)state;
	add_finding(run, FINDING_ALLOC, "malloc", "Pool<int*>::operator[]::{lambda()#1}", 1);
	assert_gate("alloc", TRIPPED);
	line = strdup(strstr(text, "alloc:"));
	line[strcspn(line, "\n")] = '\0';
	assert_int_equal(check_with("alloc", line), CBT_GATE_PASSED);
	free(line);
	assert_int_equal(check_with("alloc", "# why\r\n\r\nALLOC : mall* # why\r\nlock:x\r\n"),
			 CBT_GATE_PASSED);
	assert_contains(text, "Unused suppression at file:4: lock:x");
	assert_lacks(text, "file:3");
	assert_int_equal(check_with("alloc", "syscall:malloc"), CBT_GATE_TRIPPED);
}

static struct finding *add_stack(enum finding_kind kind, const char *name,
				 const struct stack_frame *frames, size_t count)
{
	struct finding *finding = add_finding(run, kind, name, "", 1);

	finding->stack = snapshot_stack(run, frames, count, false);
	return finding;
}

#define IN_LIBC(name)                                                                              \
	{                                                                                          \
		.function = (name), .module = "libc.so.6", .address = sizeof(name)                 \
	}
#define IN_SYNTH(name, at)                                                                         \
	{                                                                                          \
		.function = (name), .module = "synth", .address = (at), .offset = (at)             \
	}
#define ADD_STACK(kind, name, ...)                                                                 \
	add_stack(kind, name, (struct stack_frame[]){ __VA_ARGS__ },                               \
		  ARRAY_LENGTH(((struct stack_frame[]){ __VA_ARGS__ })))

static void realtime_counts_the_programs_own_calls(void **state)
{
	(void)state;
	assert_gate("realtime", NO_EVIDENCE);
	assert_contains(text, "--audit realtime");
	run->audit |= AUDIT_REALTIME;
	add_finding(run, FINDING_FAULT, "minor", "grow", 1);
	add_finding(run, FINDING_ALLOC, "free", "shrink", 1)->detail = snapshot_text(run, "NULL");
	assert_gate("realtime", PASSED);
	assert_gate("alloc", TRIPPED);

	ADD_STACK(FINDING_ALLOC, "malloc", IN_LIBC("malloc"), IN_LIBC("getcwd"),
		  IN_SYNTH("audio", 1));
	ADD_STACK(FINDING_SYSCALL, "getcwd", IN_LIBC("getcwd"), IN_SYNTH("audio", 1));
	ADD_STACK(FINDING_LIBRARY, "fopen", IN_LIBC("fopen64"), IN_SYNTH("audio", 2));
	ADD_STACK(FINDING_SYSCALL, "openat", IN_LIBC("open64"), IN_LIBC("fopen64"),
		  IN_SYNTH("audio", 2))
		->inside = snapshot_text(run, "fopen");
	assert_gate("realtime", TRIPPED);
	assert_contains(text, "getcwd in audio, 1 time, through malloc");
	assert_contains(text, "Gate failed: 2 violations");
	assert_int_equal(
		check_with("realtime", "realtime:getcwd from synth`audio+0x1\nlibrary:fopen"),
		CBT_GATE_PASSED);
	assert_int_equal(check_with("syscall", "syscall:getcwd\nlibrary:fopen"), CBT_GATE_TRIPPED);
	assert_contains(text, "openat in audio");
}

static void rtsan_patterns_match_as_they_do_there(void **state)
{
	static const char *const accepting[] = {
		"call-stack-contains:Pool",
		"call-stack-contains:^dsp::*grow",
		"call-stack-contains:ud*o$",
		"call-stack-contains:^audio*$",
		"call-stack-contains:Pool<int>::grow(unsigned long) const",
		"call-stack-contains:grow(*)",
		"call-stack-contains:usleep",
		"function-name-matches:sleep",
		"Function-Name-Matches:^usleep$ \r",
	};
	static const char *const refusing[] = {
		"call-stack-contains:^Pool",
		"call-stack-contains:Pool$",
		"call-stack-contains:gr?w",
		"call-stack-contains:grow*Pool",
		"call-stack-contains:synth",
		"call-stack-contains:gro(int)",
		"call-stack-contains:(anonymous namespace)::f",
		"call-stack-contains:grow(int)::$_0",
		"call-stack-contains:grow # why",
		"call-stack-contains:nanosleep",
		"function-name-matches:nanosleep",
		"function-name-matches:grow",
		"function-name-matches:^sleep",
	};

	(void)state;
	run->audit |= AUDIT_REALTIME;
	ADD_STACK(FINDING_SYSCALL, "clock_nanosleep", IN_LIBC("clock_nanosleep"), IN_LIBC("usleep"),
		  IN_SYNTH("dsp::Pool<int>::grow", 1), IN_SYNTH("audio", 2));
	for (size_t i = 0; i < ARRAY_LENGTH(accepting); i++)
		if (check_with("realtime,syscall", accepting[i]) != CBT_GATE_PASSED)
			fail_msg("%s does not match", accepting[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(refusing); i++)
		if (check_with("realtime", refusing[i]) != CBT_GATE_TRIPPED)
			fail_msg("%s matches", refusing[i]);
}

static void discovery_alone_is_no_evidence(void **state)
{
	static const char *const functions[] = {
		"lv2_descriptor", "ladspa_descriptor", "my_entry_get_factory", "VSTPluginMain",
		"main",		  "GetPluginFactory"
	};
	struct node *node = snapshot_add_node(run, NO_NODE, NODE_FUNCTION, "", "tuna.so");

	(void)state;
	hist_record(&node->duration, 1, 1);
	for (size_t i = 0; i < ARRAY_LENGTH(functions); i++) {
		node->name = snapshot_text(run, functions[i]);
		assert_gate("alloc", NO_EVIDENCE);
		assert_contains(text, long_text("in tuna.so only %s", functions[i]).text);
	}
	assert_gate("audio:alloc", PASSED);
	node->named = true;
	assert_gate("alloc", PASSED);
	node->named = false;
	hist_record(&snapshot_add_node(run, 1, NODE_FUNCTION, "init", "tuna.so")->duration, 1, 1);
	assert_gate("alloc", NO_EVIDENCE);
	hist_record(&snapshot_add_node(run, 0, NODE_FUNCTION, "run", "tuna.so")->duration, 1, 1);
	assert_gate("alloc", PASSED);
}

static void glitch_follows_the_verdict(void **state)
{
	struct node *node = run->nodes.items;

	(void)state;
	add_finding(run, FINDING_ALLOC, "malloc", "grow", 1);
	assert_gate("glitch", PASSED);
	hist_record(&node->duration, 30 * MILLISECOND, 5);
	node->late = node->late_by_cause[CAUSE_CPU] = 5;
	assert_gate("glitch", TRIPPED);
	cbt_snapshot_free(run);
	run = snapshot_new();
	assert_gate("glitch", NO_EVIDENCE);
	assert_contains(text, "the verdict is unknown");
}

static void junit_has_a_case_for_each_plugin(void **state)
{
	struct cbt_gate *gate = cbt_gate_new();
	size_t size;
	FILE *out = open_memstream(&text, &size);

	(void)state;
	for (int instance = 1; instance <= 2; instance++) {
		struct node *node = snapshot_add_node(run, 0, NODE_FUNCTION, "run", "amp.so");

		node->plugin = snapshot_plugin(
			run, (struct plugin){ "lv2", "urn:amp", "A<&>\uffff", instance });
		hist_record(&node->duration, MILLISECOND, 1500);
	}
	hist_record(&snapshot_add_node(run, 2, NODE_FUNCTION, "part", "amp.so")->duration, 1, 1);
	add_finding(run, FINDING_ALLOC, "malloc", "grow", 1)->node = 3;
	snapshot_add_node(run, NO_NODE, NODE_FUNCTION, "idle", "synth");
	assert_int_equal(cbt_gate_add_rules(gate, "alloc", NULL), 0);
	assert_int_equal(junit_write(gate, run, out, NULL), 0);
	fclose(out);
	cbt_gate_free(gate);
	assert_contains(text, "tests=\"4\" failures=\"1\" errors=\"1\"");
	assert_contains(
		text,
		"\"urn:amp\" name=\"A&#60;&#38;&#62;?\?\?\" time=\"1.500000\">\n    </testcase>");
	assert_contains(text, "? #2\" time=\"1.500000\">\n      <failure type=\"alloc\"");
}

static void a_baseline_survives_a_rebuild(void **state)
{
	(void)state;
	baseline = small_snapshot();
	add_finding(baseline, FINDING_ALLOC, "malloc", "grow", 1);
	add_finding(run, FINDING_ALLOC, "malloc", "", 9)->stack =
		stack_under(run, "grow.isra.0", 77);
	assert_gate("alloc,max>1us", PASSED);
	assert_contains(text, "2 already in the baseline");
	add_finding(run, FINDING_ALLOC, "malloc", "shrink", 1);
	assert_gate("alloc", TRIPPED);
	assert_lacks(text, "grow");
}

static void a_diff_is_per_call(void **state)
{
	size_t size;
	FILE *out = open_memstream(&text, &size);

	(void)state;
	baseline = small_snapshot();
	add_finding(baseline, FINDING_ALLOC, "malloc", "same", 1000);
	add_finding(baseline, FINDING_ALLOC, "malloc", "mended", 500);
	hist_record(&run->nodes.items[0].duration, 2 * MILLISECOND, 3000);
	run->nodes.items[0].late = 40;
	run->audit |= AUDIT_LOCKS;
	add_finding(run, FINDING_ALLOC, "malloc", "", 4000)->stack = stack_under(run, "same", 77);
	add_finding(run, FINDING_SYSCALL, "write", "added", 8000);
	add_finding(run, FINDING_LOCK, "sem_wait", "unseen_before", 1);
	assert_int_equal(cbt_snapshot_diff(baseline, run, NULL, out, NULL), 0);
	fclose(out);
	assert_contains(text, "  median                          1 ms        2 ms  +100.0%\n");
	assert_contains(text, "  late                              0%          1%\n");
	assert_contains(text, "New: syscall write in audio, from added: 2 per call");
	assert_contains(text, "Gone: alloc malloc in audio, from mended: 0.5 per call");
	assert_contains(text, "1 new, 1 gone, 0 changed, 1 the same.");
	assert_contains(text, "Not compared: locks");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(malformed_rules_name_their_remedy),
		TEST(limits_trip_only_when_passed),
		TEST(only_our_own_share_of_a_delay_is_excused),
		TEST(it_never_passes_on_no_evidence),
		TEST(the_framework_is_not_the_application),
		TEST(the_suggested_line_suppresses),
		TEST(realtime_counts_the_programs_own_calls),
		TEST(rtsan_patterns_match_as_they_do_there),
		TEST(discovery_alone_is_no_evidence),
		TEST(glitch_follows_the_verdict),
		TEST(junit_has_a_case_for_each_plugin),
		TEST(a_baseline_survives_a_rebuild),
		TEST(a_diff_is_per_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
