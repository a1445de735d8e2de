/* What the metrics count of a graph never falls, and stays bounded, whoever comes and goes. */
#include "collect/graphs/copy.h"
#include "model/xrun_tally.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static void culprits_that_leave_keep_their_counts(void **state)
{
	struct books books = { 0 };
	struct live_graph *graph = books_add_graph(&books, SERVER_JACK, 1);
	struct copied_books copy = { 0 };
	const xrun_tallies *tallies;

	(void)state;
	for (int i = 0; i < 200; i++) {
		struct live_member *member = books_add_member(graph);
		struct kept_step step;
		char name[16];

		snprintf(name, sizeof(name), "client %d", i % 100);
		books_name_member(graph, member, name, 100 + i);
		step = books_step_of(member);
		books_count_glitch(graph, member, &(struct kept_glitch){ 0 }, &step);
		books_member_left(graph, member);
	}
	assert_true(books_copy(&books, BOOK_OF_RUN, &copy));
	books_free(&books);
	tallies = &copy.figures->graphs.items->tallies;
	assert_int_equal(tallies->count, MOST_CULPRITS + 1);
	assert_string_equal(tallies->items[0].culprit, "client 0");
	assert_int_equal(tallies->items[0].count, 2);
	assert_string_equal(tallies->items[MOST_CULPRITS].culprit, OTHER_CULPRITS);
	assert_int_equal(tallies->items[MOST_CULPRITS].count, 200 - 2 * MOST_CULPRITS);
	copied_books_free(&copy);
}

static void a_culprit_is_counted_under_the_name_that_it_has_when_first_shown(void **state)
{
	struct books books = { 0 };
	struct live_graph *graph = books_add_graph(&books, SERVER_PIPEWIRE, 1);
	struct live_member *member = books_add_member(graph);
	const char *const names[] = { "reverb", "renamed" };

	(void)state;
	books_name_member(graph, member, "node 29", 0);
	books_count_glitch(graph, member, &(struct kept_glitch){ 0 }, NULL);
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		struct copied_books copy = { 0 };

		books_name_member(graph, member, names[i], 100);
		assert_true(books_copy(&books, BOOK_OF_RUN, &copy));
		assert_int_equal(copy.figures->graphs.items->tallies.count, 1);
		assert_string_equal(copy.figures->graphs.items->tallies.items->culprit, "reverb");
		copied_books_free(&copy);
	}
	books_free(&books);
}

static void a_server_that_keeps_restarting_loses_no_cycle(void **state)
{
	struct books books = { 0 };
	uint64_t cycles = 0;

	(void)state;
	for (int pid = 1; pid <= 3 * MOST_GRAPHS; pid++) {
		struct live_graph *graph = books_add_graph(&books, SERVER_JACK, pid);

		assert_non_null(graph);
		books_count_cycle(graph, 1000, false);
		books_end_graph(graph);
	}
	VEC_EACH(graph, &books.graphs)
		cycles += (*graph)->counts[BOOK_OF_RUN].cycles;
	assert_int_equal(cycles, 3 * MOST_GRAPHS);
	books_free(&books);
}

static uint64_t runs_in(struct books *books, enum book book)
{
	struct copied_books copy = { 0 };
	uint64_t runs;

	assert_true(books_copy(books, book, &copy));
	runs = copy.figures->graphs.items->members.items->busy.count;
	copied_books_free(&copy);
	return runs;
}

static void a_members_run_is_in_its_window_and_once_in_the_whole(void **state)
{
	struct books books = { 0 };
	struct live_graph *graph = books_add_graph(&books, SERVER_JACK, 1);
	struct live_member *member = books_add_member(graph);

	(void)state;
	for (uint64_t windows = 1; windows <= 3; windows++) {
		books_count_cycle(graph, 1000, false);
		books_count_run(graph, member, 1, 100, 900);
		assert_int_equal(runs_in(&books, BOOK_OF_WINDOW), 1);
		assert_int_equal(runs_in(&books, BOOK_OF_RUN), windows);
		books_clear(&books, BOOK_OF_WINDOW);
		assert_int_equal(runs_in(&books, BOOK_OF_RUN), windows);
	}
	books_free(&books);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(culprits_that_leave_keep_their_counts),
		cmocka_unit_test(a_culprit_is_counted_under_the_name_that_it_has_when_first_shown),
		cmocka_unit_test(a_server_that_keeps_restarting_loses_no_cycle),
		cmocka_unit_test(a_members_run_is_in_its_window_and_once_in_the_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
