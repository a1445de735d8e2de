#include "in_memory.h"

#include "frameworks/table.h"
#include "plan/names.h"

static void assert_text(const char *actual, const char *expected)
{
	assert_string_equal(actual ? actual : "(none)", expected ? expected : "(none)");
}

static void specs_split_into_their_parts(void **state)
{
	static const struct {
		const char *text;
		enum spec_kind kind;
		const char *library, *provider, *name, *end;
	} cases[] = {
		{ "a::b::c", SPEC_FUNCTION, NULL, NULL, "a::b::c", NULL },
		{ "libx:a::b", SPEC_FUNCTION, "libx", NULL, "a::b", NULL },
		{ "../x.so:log(char*, ...)", SPEC_FUNCTION, "../x.so", NULL, "log(char*, ...)",
		  NULL },
		{ "f[abi:cxx11]", SPEC_FUNCTION, NULL, NULL, "f[abi:cxx11]", NULL },
		{ ":cycle", SPEC_FUNCTION, NULL, NULL, "cycle", NULL },
		{ "cycle::run", SPEC_FUNCTION, NULL, NULL, "cycle::run", NULL },
		{ "x:0x1F", SPEC_ADDRESS, "x", NULL, "0x1F", NULL },
		{ "x:a::b..c", SPEC_SPAN, "x", NULL, "a::b", "c" },
		{ "usdt:p:a..b", SPEC_USDT, NULL, "p", "a", "b" },
		{ "usdt:x:p:a..b", SPEC_USDT, "x", "p", "a", "b" },
		{ "cycle", SPEC_CYCLE, NULL, NULL, NULL, NULL },
		{ "cycle:llvm:0", SPEC_CYCLE, NULL, NULL, "llvm:0", NULL },
		{ "thread:rt", SPEC_THREAD, NULL, NULL, "rt", NULL },
	};
	struct cbt_options *options = cbt_options_new(), *copy;

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		assert_int_equal(cbt_options_set(options, "callback", cases[i].text, NULL), 0);
	copy = options_copy(options);
	cbt_options_free(options);
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		const struct spec *spec = &copy->specs.items[i];

		assert_text(spec->text, cases[i].text);
		assert_int_equal(spec->kind, cases[i].kind);
		assert_text(spec->library, cases[i].library);
		assert_text(spec->provider, cases[i].provider);
		assert_text(spec->name, cases[i].name);
		assert_text(spec->end, cases[i].end);
		assert_int_equal(spec->address, spec->kind == SPEC_ADDRESS ? 0x1f : 0);
	}
	cbt_options_free(copy);
}

static void bad_values_name_the_remedy(void **state)
{
	static const char *const cases[][4] = {
		/* the -c before it, the option, its value, the remedy */
		{ NULL, "callback", "", "[LIB:]FUNC" },
		{ NULL, "callback", "lib:", "[LIB:]FUNC" },
		{ NULL, "callback", "a:b:c", "'::'" },
		{ NULL, "callback", "0x10", "LIB:0xADDR" },
		{ NULL, "callback", "x:0xfffffffffffffffff", "hexadecimal" },
		{ NULL, "callback", "a..", "BEGIN..END" },
		{ NULL, "callback", "a...b", "BEGIN..END" },
		{ NULL, "callback", "a..a", "must differ" },
		{ NULL, "callback", "usdt:a..b", "PROVIDER" },
		{ NULL, "callback", "usdt:p:a", "BEGIN..END" },
		{ NULL, "callback", "thread", "thread:THREAD" },
		{ NULL, "mark-on", "cycle", "one point" },
		{ NULL, "deadline", "1ms", "-c cycle --deadline 1ms" },
		{ "f", "period", "10", "10ms" },
		{ "f", "period", "1,5ms", "1.5ms" },
		{ "f", "period", "0ms", "out of range" },
		{ "f", "period", "256/0", "256/48000" },
		{ "f", "deadline", "0%", "50%" },
		{ "f", "key", "ret", "arg0 to arg11" },
		{ "f", "key", "arg12", "arg0 to arg11" },
		{ "f", "bytes", "arg1:u16", ":u32" },
		{ "cycle", "key", "arg0", "no arguments" },
		{ "f", "instance", "ret", "arg0 to arg11" },
		{ "thread:rt", "instance", "arg0", "no arguments" },
		{ "a..b", "bytes", "ret", "returns nothing" },
		{ NULL, "audit", "none,alloc", "all or none" },
		{ NULL, "audit", "", "all or none" },
		{ NULL, "preset", "alsa",
		  "give obs, lws, portaudio, jack, pipewire, plugins, gstreamer or ffmpeg" },
		{ NULL, "keep-late", "1001", "0 to 1000" },
		{ NULL, "skip", "-1", "whole number" },
		{ NULL, "exit", "fast", "uretprobe" },
		{ NULL, "events", "yes", "no value" },
		{ NULL, "sample", NULL, "needs a value" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct cbt_options *options = cbt_options_new();
		struct cbt_error error = { 0 };

		if (cases[i][0])
			cbt_options_set(options, "callback", cases[i][0], NULL);
		assert_int_equal(cbt_options_set(options, cases[i][1], cases[i][2], &error), -1);
		assert_int_equal(error.status, CBT_BAD_USAGE);
		if (!strstr(error.message, cases[i][3]))
			fail_msg("'%s' lacks '%s'", error.message, cases[i][3]);
		cbt_options_free(options);
	}
}

static uint64_t period_of_name(const char *name)
{
	return framework_of_preset("obs")->scopes->period_of_name(name);
}

static void times_are_read_in_every_unit(void **state)
{
	static const struct {
		const char *text;
		uint64_t ns;
	} cases[] = {
		{ "10ms", 10000000 },	 { "1.5 s", 1500000000 }, { "250\u00b5s", 250000 },
		{ ".5MS", 500000 },	 { "2m", 120000000000 },  { "256/48000", 5333333 },
		{ "1/29.97", 33366700 },
	};
	uint64_t ns;

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		assert_int_equal(cbt_parse_time(cases[i].text, &ns, NULL), 0);
		assert_int_equal(ns, cases[i].ns);
	}
	assert_int_equal(period_of_name("obs_hotkey_thread(25\u00a0ms)"), 25000000);
	assert_int_equal(period_of_name("graphics(33,3333\u00a0ms)"), 33333300);
	assert_int_equal(period_of_name("audio_thread(Audio)"), 0);
}

static void names_match_through_mangling_and_suffixes(void **state)
{
	static const struct {
		const char *pattern, *symbol;
		enum match match;
	} cases[] = {
		{ "mix", "mix.constprop.0.isra.0", MATCH_EXACT },
		{ "mix", "mix.cold", MATCH_NONE },
		{ "mix*", "mix.part.0.cold", MATCH_NONE },
		{ "mix", "mixer", MATCH_NONE },
		{ "main.mix", "main.mix", MATCH_EXACT },
		{ "main", "main.mix", MATCH_NONE },
		{ "a::f", "_ZN1a1fEi.isra.0", MATCH_EXACT },
		{ "a::f(int)", "_ZNK1a1fEi", MATCH_EXACT },
		{ "a::f(long)", "_ZN1a1fEi", MATCH_NONE },
		{ "a::name", "_ZN1a4nameB5cxx11Ev", MATCH_EXACT },
		{ "operator new", "_Znwm", MATCH_EXACT },
		{ "std::terminate", "_ZSt9terminatev", MATCH_EXACT },
		{ "std::allocator<*", "_ZNSaIcEC1Ev", MATCH_GLOB },
		{ "*Voice*", "_Z4playP5Voice", MATCH_NONE },
		{ "*(Voice*)", "_Z4playP5Voice", MATCH_GLOB },
		{ "(anonymous namespace)::f", "_ZN12_GLOBAL__N_11fEv", MATCH_EXACT },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		const struct symbol symbol = { .name = cases[i].symbol };
		struct pattern pattern;

		pattern_init(&pattern, cases[i].pattern);
		if (pattern_match(&pattern, &symbol) != cases[i].match)
			fail_msg("%s against %s", cases[i].pattern, cases[i].symbol);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(specs_split_into_their_parts),
		cmocka_unit_test(bad_values_name_the_remedy),
		cmocka_unit_test(times_are_read_in_every_unit),
		cmocka_unit_test(names_match_through_mangling_and_suffixes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
