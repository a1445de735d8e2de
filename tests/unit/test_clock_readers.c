/* Clocks are read only from memory whose fields agree. */
#include "own_process.h"

#include "base/clock.h"
#include "clocks/find.h"
#include "clocks/readers.h"

#define FRAMES_256 5333333
#define FRAMES_512 10666667

struct field {
	size_t offset, size;
	uint64_t value;
};

/* With any one of FIELDS out of range, it is something else. */
struct layout {
	const struct clock_reader *reader;
	uint64_t period, deadline;
	struct field fields[12];
};

static const struct layout layouts[] = {
	{ &clock_of_jack,
	  FRAMES_256,
	  FRAMES_256,
	  { { 20, 4, 256 }, { 24, 4, 48000 }, { 30, 8, 5333 } } },
	{ &clock_of_pipewire,
	  FRAMES_256,
	  FRAMES_256,
	  { { 632, 8, 1000 * SECOND }, { 640, 4, 1 }, { 644, 4, 48000 }, { 656, 8, 256 } } },
	{ &clock_of_alsa,
	  10 * MILLISECOND,
	  30 * MILLISECOND,
	  { { 64, 4, 2 },
	    { 68, 4, 48000 },
	    { 72, 8, 480 },
	    { 80, 4, 10000 },
	    { 200, 8, 1920 },
	    { 220, 4, 16 },
	    { 224, 4, 32 } } },
	{ &clock_of_pulse_stream,
	  20 * MILLISECOND,
	  60 * MILLISECOND,
	  { { 44, 4, 1 },
	    { 48, 4, 2 },
	    { 56, 4, 3 },
	    { 60, 4, 48000 },
	    { 64, 1, 2 },
	    { 68, 1, 2 },
	    { 324, 4, 15360 },
	    { 332, 4, 3840 },
	    { 320, 4, 4194304 } } },
	{ &clock_of_sdl,
	  FRAMES_512,
	  FRAMES_512,
	  { { 8, 4, 48000 },
	    { 12, 1, 32 },
	    { 14, 1, 1 },
	    { 16, 2, 512 },
	    { 20, 4, 2048 },
	    { 40, 4, 48000 },
	    { 44, 1, 32 },
	    { 46, 1, 1 },
	    { 48, 2, 512 },
	    { 52, 4, 2048 } } },
};

#define LAYOUTS_END (layouts + ARRAY_LENGTH(layouts))

static struct object object_of(const struct layout *layout)
{
	struct object object = { self, .read_at = 1000 * SECOND, .size = OBJECT_BYTES };

	for (const struct field *field = layout->fields; field->size; field++)
		memcpy(object.bytes + field->offset, &field->value, field->size);
	return object;
}

static void each_layout_gives_its_period_and_deadline(void **state)
{
	(void)state;
	for (const struct layout *layout = layouts; layout < LAYOUTS_END; layout++) {
		struct object object = object_of(layout);
		struct clock clock = { 0 };

		assert_true(layout->reader->read(&object, &clock));
		assert_int_equal(clock.period, layout->period);
		assert_int_equal(clock.deadline, layout->deadline);
	}
}

static void a_field_that_disagrees_is_refused(void **state)
{
	(void)state;
	for (const struct layout *layout = layouts; layout < LAYOUTS_END; layout++)
		for (const struct field *field = layout->fields; field->size; field++) {
			struct object object = object_of(layout);
			/* A queue's limit may be anything large. */
			int wrong = field->offset == 320 ? 0 : 0xff;

			memset(object.bytes + field->offset, wrong, field->size);
			assert_false(layout->reader->read(&object, &(struct clock){ 0 }));
		}
}

static void a_moved_or_cut_layout_is_refused(void **state)
{
	(void)state;
	for (const struct layout *layout = layouts; layout < LAYOUTS_END; layout++) {
		struct object object = object_of(layout);

		object.size = layout->fields[1].offset;
		assert_false(layout->reader->read(&object, &(struct clock){ 0 }));
		object.size = OBJECT_BYTES;
		memmove(object.bytes + 72, object.bytes, OBJECT_BYTES - 72);
		memset(object.bytes, 0, 72);
		assert_false(layout->reader->read(&object, &(struct clock){ 0 }));
	}
}

static void a_pipewire_driver_that_has_stopped_is_no_clock(void **state)
{
	struct object object = object_of(&layouts[1]);

	(void)state;
	object.read_at += 3 * SECOND;
	assert_false(clock_of_pipewire.read(&object, &(struct clock){ 0 }));
}

static void a_clock_is_read_again_until_it_is_gone(void **state)
{
	struct object object = object_of(&layouts[0]);
	struct clock clock = { .reader = &clock_of_jack, .address = (uintptr_t)object.bytes };

	(void)state;
	assert_true(clock_refresh(self, &clock));
	assert_int_equal(clock.size_address, clock.address + 20);
	memset(object.bytes, 0, sizeof(object.bytes));
	assert_false(clock_refresh(self, &clock));
	clock.address = 8;
	assert_false(clock_refresh(self, &clock));
	assert_int_equal(clock.period, FRAMES_256);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_layout_gives_its_period_and_deadline),
		cmocka_unit_test(a_field_that_disagrees_is_refused),
		cmocka_unit_test(a_moved_or_cut_layout_is_refused),
		cmocka_unit_test(a_pipewire_driver_that_has_stopped_is_no_clock),
		cmocka_unit_test(a_clock_is_read_again_until_it_is_gone),
	};

	return cmocka_run_group_tests(tests, open_self, close_self);
}
