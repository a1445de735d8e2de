#include "binary/callers.h"
#include "binary/last_branches.h"
#include "own_process.h"
#include "process/ifunc.h"

#ifdef __x86_64__
#include "site_cases_x86_64.h"

static uint64_t at(const char *name)
{
	return symbol_named(self->executable, name)->address;
}

static struct entry_site check_entry(const char *function, const char *expected)
{
	struct entry_site entry;

	assert_int_equal(
		sites_find_entry(self->executable, at(function), ENTRY_OF_WHOLE_CALL, &entry, NULL),
		0);
	assert_int_equal(entry.address, at(expected));
	return entry;
}

static void entry_slides_to_an_emulated_instruction(void **state)
{
	struct entry_site entry = check_entry("marked", "marked_x");
	struct arg_location seventh = sites_argument(self->executable, &entry, 6);

	(void)state;
	assert_int_equal(entry.sp_delta, 24);
	assert_int_equal(seventh.place, ARG_MEMORY);
	assert_int_equal(seventh.value, 32);
	assert_int_equal(sites_argument(self->executable, &entry, 0).register_offset, 112);
}

static void entry_stays_where_sliding_would_lie(void **state)
{
	(void)state;
	check_entry("leaf", "leaf");
	check_entry("clobbers", "clobbers");
	check_entry("touches", "touches");
	check_entry("peeks", "peeks");
	check_entry("shared", "shared");
	check_entry("derails", "derails");
	assert_false(check_entry("loops", "loops").reentered);
	assert_true(check_entry("restarts", "restarts").reentered);
}

static void a_counted_entry_slides_past_loads_and_arguments(void **state)
{
	static const char *const names[] = { "clobbers", "peeks" };
	struct entry_site entry;

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		assert_int_equal(sites_find_entry(self->executable, at(names[i]), ENTRY_TO_COUNT,
						  &entry, NULL),
				 0);
		assert_true(sites_is_emulated(self->executable, entry.address));
	}
}

static void entry_avoids_what_kernels_mishandle(void **state)
{
	struct cbt_error error;
	struct entry_site entry;

	(void)state;
	check_entry("long_nop", "long_nop_x");
	check_entry("vector", "vector_x");
	assert_int_equal(sites_find_entry(self->executable, at("locked"), ENTRY_OF_WHOLE_CALL,
					  &entry, &error),
			 -1);
	assert_non_null(strstr(error.message, "cannot probe safely"));
	assert_int_equal(sites_find_entry(self->executable, at("leaf") + 1, ENTRY_OF_WHOLE_CALL,
					  &entry, &error),
			 -1);
	assert_non_null(strstr(error.message, "not the start"));
}

static void check_exits(const char *function, const char *first, const char *second, bool tail,
			bool unseen)
{
	struct exit_sites exits;

	assert_int_equal(sites_find_exits(self->executable, at(function), &exits, NULL), 0);
	if (exits.returns.count != (first ? 1U : 0U) + (second ? 1U : 0U) ||
	    exits.tail_jumps != tail || exits.leaves_unseen != unseen)
		fail_msg("%s: %zu returns, tail %d, unseen %d", function, exits.returns.count,
			 exits.tail_jumps, exits.leaves_unseen);
	if (first)
		assert_int_equal(exits.returns.items[0], at(first));
	if (second)
		assert_int_equal(exits.returns.items[1], at(second));
	VEC_FREE(&exits.returns);
}

static void exits_are_all_found(void **state)
{
	(void)state;
	check_exits("leaf", "leaf_ret", NULL, false, false);
	check_exits("wide", "wide_ret", NULL, false, false);
	check_exits("tail", "tail_ret", "leaf_ret", true, false);
	check_exits("table", "table_a", "table_b", false, false);
	check_exits("computed", "computed_ret", NULL, false, false);
	check_exits("hot", "hot_ret", "cold_ret", false, false);
	check_exits("by_thunk", "by_thunk_ret", NULL, false, false);
}

static void unseen_exits_are_owned_up_to(void **state)
{
	struct exit_sites exits;

	(void)state;
	check_exits("by_pointer", NULL, NULL, true, true);
	check_exits("by_plt", NULL, NULL, true, true);
	check_exits("by_retpoline", NULL, NULL, true, true);
	check_exits("falls", NULL, NULL, true, true);
	check_exits("hides_ret", "hides_ret_ret", NULL, false, true);
	assert_int_equal(sites_find_exits(self->executable, at("derails"), &exits, NULL), -1);
}

static void check_place(const struct entry_site *place, const char *expected, uint32_t sp_delta,
			struct flag_test condition)
{
	assert_int_equal(place->address, at(expected));
	assert_int_equal(place->sp_delta, sp_delta);
	assert_int_equal(place->condition.flags, condition.flags);
	assert_int_equal(place->condition.any_set, condition.any_set);
}

static void every_way_into_an_epilogue_gets_one_exit(void **state)
{
	const struct flag_test always = { 0 }, carry = { 0x1, true }, equal = { 0x40, true };
	struct last_branches exits;

	(void)state;
	assert_true(sites_find_last_branches(self->executable, at("branches"), &exits));
	assert_int_equal(exits.count, 3);
	check_place(&exits.places[0], "branches_below", 8, carry);
	check_place(&exits.places[1], "branches_jump", 8, always);
	check_place(&exits.places[2], "branches_stepped", 8, always);
	assert_true(sites_find_last_branches(self->executable, at("canary"), &exits));
	assert_int_equal(exits.count, 1);
	check_place(&exits.places[0], "canary_x", 24, equal);
}

static void last_branches_are_refused_unless_certain_and_cheap(void **state)
{
	static const char *const names[] = { "signed_order", "straight", "loops",  "tail",
					     "table",	     "computed", "derails" };
	struct last_branches exits;

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (sites_find_last_branches(self->executable, at(names[i]), &exits))
			fail_msg("%s has %zu", names[i], exits.count);
}

static struct return_place check_return_place(const char *from, unsigned rules,
					      const char *expected)
{
	struct return_place place;

	assert_true(sites_find_return_place(self->executable, at(from), rules, &place));
	assert_int_equal(place.address, at(expected));
	assert_int_equal(place.emulated, strcmp(from, expected) != 0);
	return place;
}

static void return_places_slide_only_through_straight_code(void **state)
{
	struct return_place place = check_return_place("first", 0, "first_x");

	(void)state;
	assert_true(place.result_intact && !place.joined);
	assert_int_equal(place.sp_delta, -8);
	assert_true(check_return_place("joined", 0, "joined").joined);
	assert_false(check_return_place("later_join", 0, "later_join").joined);
	assert_true(check_return_place("later_join", SLIDE_PAST_JOINS, "later_join_x").joined);
	assert_false(check_return_place("before_call", 0, "before_call_x").result_intact);
	check_return_place("before_call", SLIDE_SHADOW_STACK, "before_call");
	assert_int_equal(check_return_place("last", 0, "last_x").sp_delta, -16);
	assert_false(sites_find_return_place(self->executable, at("no_call"), 0, &place));
	assert_false(sites_find_return_place(self->executable, at("first") + 1, 0, &place));
}

static void callers_are_found(void **state)
{
	const uint64_t functions[] = { at("leaf") - 1, at("leaf") };
	struct direct_calls found;
	struct return_place place;

	(void)state;
	sites_find_callers(self->executable, functions, 2, NULL, &found);
	assert_int_equal(found.list.count, 5);
	assert_int_equal(found.list.items[0].return_address, at("first"));
	VEC_EACH(call, &found.list) {
		sites_find_return_place(self->executable, call->return_address, SLIDE_SHADOW_STACK,
					&place);
		assert_int_equal(call->function, 1);
		assert_int_equal(call->place.address, place.address);
	}
	VEC_FREE(&found.list);
}

static void a_resolver_names_the_implementation_in_use(void **state)
{
	struct module *libc = module_named("libc.so");
	const struct symbol *ifunc = symbol_named(libc, "strlen");
	struct return_addresses found;
	size_t matches = 0;
	uint64_t chosen;

	(void)state;
	assert_true(process_resolve_ifunc(self, libc, ifunc, &chosen));
	sites_find_implementations(libc, ifunc->address, &found);
	VEC_EACH(address, &found.list)
		matches += *address == chosen;
	assert_int_equal(matches, 1);
	VEC_FREE(&found.list);
}
#endif

static void the_audited_functions_can_be_probed(void **state)
{
	static const char *const names[] = {
		"malloc",  "free", "calloc", "realloc", "pthread_mutex_lock", "pthread_cond_wait",
		"sem_wait"
	};
	struct module *libc = module_named("libc.so");
	struct entry_site entry;
	struct exit_sites exits;

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		uint64_t address = symbol_named(libc, names[i])->address;

		assert_int_equal(sites_find_entry(libc, address, ENTRY_OF_WHOLE_CALL, &entry, NULL),
				 0);
		assert_int_equal(sites_find_exits(libc, address, &exits, NULL), 0);
		assert_true(exits.returns.count > 0);
		VEC_FREE(&exits.returns);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
#ifdef __x86_64__
		cmocka_unit_test(entry_slides_to_an_emulated_instruction),
		cmocka_unit_test(entry_stays_where_sliding_would_lie),
		cmocka_unit_test(a_counted_entry_slides_past_loads_and_arguments),
		cmocka_unit_test(entry_avoids_what_kernels_mishandle),
		cmocka_unit_test(exits_are_all_found),
		cmocka_unit_test(unseen_exits_are_owned_up_to),
		cmocka_unit_test(every_way_into_an_epilogue_gets_one_exit),
		cmocka_unit_test(last_branches_are_refused_unless_certain_and_cheap),
		cmocka_unit_test(return_places_slide_only_through_straight_code),
		cmocka_unit_test(callers_are_found),
		cmocka_unit_test(a_resolver_names_the_implementation_in_use),
#endif
		cmocka_unit_test(the_audited_functions_can_be_probed),
	};

	return cmocka_run_group_tests(tests, open_self, close_self);
}
