/* Underruns from what a Pulse server said, and xruns from the states of a card's stream. */
#include "base/clock.h"
#include "servers/card_streams.h"
#include "servers/pulse_names.h"
#include "servers/pulse_streams.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define OWNER 42

static const struct chain_source no_log;
static struct chains chains = { .source = &no_log };
static struct books books;
static struct pulse_streams pulse;
static struct card_streams cards;
static uint64_t now, position;

static int set_up(void **state)
{
	(void)state;
	books = (struct books){ .keep = 8, .chains = &chains };
	pulse = (struct pulse_streams){ .books = &books, .name = "pulseaudio", .pid = 7 };
	cards = (struct card_streams){ .books = &books };
	now = 100 * SECOND;
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	pulse_streams_close(&pulse);
	card_streams_close(&cards);
	books_free(&books);
	return 0;
}

static uint64_t xruns(void)
{
	assert_int_equal(books.graphs.count, 1);
	return books.graphs.items[0]->counts[BOOK_OF_RUN].xruns;
}

static const struct glitch *glitch(size_t index)
{
	assert_true(index < books.glitches[BOOK_OF_RUN].count);
	return &books.glitches[BOOK_OF_RUN].items[index].glitch;
}

static void say_of(uint32_t stream, unsigned after_ms, enum pulse_command command)
{
	now += after_ms * MILLISECOND;
	pulse_streams_add(&pulse, &(struct pulse_message_record){ .header.at = now,
								  .socket = 1,
								  .client = OWNER,
								  .command = command,
								  .stream = stream });
}

static void say(unsigned after_ms, enum pulse_command command)
{
	say_of(0, after_ms, command);
}

static void play(void)
{
	for (int i = 0; i < 40; i++) {
		say(9, PULSE_REQUEST);
		say(1, PULSE_AUDIO);
	}
}

static void run_dry(void)
{
	say(9, PULSE_REQUEST);
	say(10, PULSE_REQUEST);
	say(10, PULSE_UNDERFLOW);
}

static void an_underrun_counts_once_it_resumes(void **state)
{
	(void)state;
	play();
	run_dry();
	assert_int_equal(xruns(), 0);
	say(70, PULSE_AUDIO);
	say(1, PULSE_STARTED);
	assert_int_equal(xruns(), 1);
	assert_int_equal(glitch(0)->over_ns, 70 * MILLISECOND);
	assert_int_equal(glitch(0)->period_ns, 20 * MILLISECOND);
	assert_int_equal(glitch(0)->culprit, 1);
}

static void a_pause_is_no_underrun(void **state)
{
	const enum pulse_command reasons[] = { PULSE_CORK, PULSE_FLUSH, PULSE_DRAIN };

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(reasons); i++) {
		play();
		run_dry();
		say(50, reasons[i]);
		say(500, PULSE_AUDIO);
		say(1, PULSE_UNDERFLOW);
		say(1, PULSE_AUDIO);
	}
	play();
	run_dry();
	say(11000, PULSE_AUDIO);
	assert_int_equal(xruns(), 0);
	play();
	run_dry();
	say(5, PULSE_AUDIO);
	assert_int_equal(xruns(), 1);
}

static void only_a_prompt_new_stream_is_a_recovery(void **state)
{
	(void)state;
	for (unsigned delay_ms = 1000; delay_ms >= 100; delay_ms /= 10) {
		play();
		run_dry();
		say(50, PULSE_DELETE);
		say_of(delay_ms, delay_ms, PULSE_AUDIO);
		assert_int_equal(xruns(), delay_ms == 100);
	}
}

static void a_cork_that_only_restarts_a_dry_stream_is_a_recovery(void **state)
{
	(void)state;
	play();
	run_dry();
	say(50, PULSE_CORK);
	say(1, PULSE_FLUSH);
	say(5, PULSE_AUDIO);
	play();
	assert_int_equal(xruns(), 1);
}

static void a_silent_server_is_the_culprit(void **state)
{
	(void)state;
	play();
	say(9, PULSE_REQUEST);
	say(200, PULSE_UNDERFLOW);
	say(1, PULSE_AUDIO);
	assert_int_equal(glitch(0)->culprit, 0);
	assert_int_equal(pulse.server->counts[BOOK_OF_RUN].blamed, 1);
}

static void streams_past_the_limit_are_counted(void **state)
{
	(void)state;
	for (uint32_t stream = 0; stream < MOST_PULSE_STREAMS + 3; stream++)
		say_of(stream, 1, PULSE_REQUEST);
	assert_int_equal(books.refused, 3);
}

static void names_are_matched_by_process_and_program(void **state)
{
	char list[] =
		"Client #1\n\tProperties:\n\t\tapplication.name = \"A \\\"B\\\"\"\n"
		"\t\tapplication.process.id = \"2\"\n\t\tapplication.process.binary = \"a\"\n\n"
		"Client #2\n\t\tapplication.name = \"C\"\n"
		"\t\tapplication.process.id = \"2\"\n\t\tapplication.process.binary = \"c\"\n"
		"Client #3\n\t\tapplication.name = \"D\"\n"
		"\t\tapplication.process.id = \"2\"\n\t\tapplication.process.binary = \"c\"";
	FILE *file = fmemopen(list, strlen(list), "r");
	struct table names = { 0 };

	(void)state;
	assert_true(pulse_read_names(file, &names));
	assert_string_equal(pulse_name_by(&names, 2, "a"), "A \"B\"");
	assert_null(pulse_name_by(&names, 2, "c"));
	assert_null(pulse_name_by(&names, 3, "a"));
	table_free(&names);
	fclose(file);
}

/* At 1 kHz, so that a frame is a millisecond. */
static void see(unsigned after_ms, enum pcm_state state, int64_t left, bool is_servers)
{
	struct pcm_record record = { .header = { .pid = OWNER,
						 .at = now += after_ms * MILLISECOND },
				     .pcm = { .node = "pcmC1D3p",
					      .state = state,
					      .left = left,
					      .rate = 1000,
					      .period = 10,
					      .buffer = 40 },
				     .cpu_ns = 1000,
				     .thread = OWNER };

	record.pcm.position = position += left > 0 ? 10 : 0;
	card_streams_add(&cards, &record, is_servers);
	card_streams_tick(&cards, now);
}

static void a_cards_xrun_counts_once_it_is_recovered_from(void **state)
{
	(void)state;
	see(10, PCM_RUNNING, 30, false);
	see(100, PCM_XRUN, 0, false);
	see(1, PCM_SETUP, 0, false);
	assert_int_equal(xruns(), 0);
	see(1, PCM_PREPARED, 0, false);
	assert_int_equal(xruns(), 1);
	assert_int_equal(glitch(0)->over_ns, 72 * MILLISECOND);
	assert_string_equal(books.graphs.items[0]->name, "hw:1,3,0 playback");

	see(10, PCM_RUNNING, 30, false);
	see(100, PCM_RUNNING, -70, false);
	see(1, PCM_RUNNING, -60, false);
	see(1, PCM_RUNNING, 10, false);
	assert_int_equal(xruns(), 2);

	see(100, PCM_RUNNING, -90, false);
	see(1, PCM_SETUP, 0, false);
	see(1, PCM_PREPARED, 0, false);
	assert_int_equal(xruns(), 2);
}

static void a_servers_card_is_of_its_graph_and_counts_a_stall_once(void **state)
{
	struct live_graph *graph = books_add_graph(&books, SERVER_JACK, OWNER);

	(void)state;
	books_add_member(graph)->is_driver = true;
	for (int was_counted = 0; was_counted < 2; was_counted++) {
		see(10, PCM_RUNNING, 30, true);
		see(100, PCM_XRUN, 0, true);
		graph->last_xrun_at = was_counted ? now : 0;
		see(1, PCM_PREPARED, 0, true);
		see(1000, PCM_RUNNING, 30, true);
		assert_int_equal(xruns(), 1);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_underrun_counts_once_it_resumes),
		TEST(a_pause_is_no_underrun),
		TEST(only_a_prompt_new_stream_is_a_recovery),
		TEST(a_cork_that_only_restarts_a_dry_stream_is_a_recovery),
		TEST(a_silent_server_is_the_culprit),
		TEST(streams_past_the_limit_are_counted),
		TEST(names_are_matched_by_process_and_program),
		TEST(a_cards_xrun_counts_once_it_is_recovered_from),
		TEST(a_servers_card_is_of_its_graph_and_counts_a_stall_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
