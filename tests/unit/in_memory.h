/* Rendering to memory and loading from it, for cmocka tests. */
#ifndef TESTS_IN_MEMORY_H
#define TESTS_IN_MEMORY_H

#include "format/io/load.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define assert_contains(text, part)                                                                \
	do {                                                                                       \
		if (!strstr(text, part))                                                           \
			fail_msg("'%s' is not in: %.2000s", part, text);                           \
	} while (0)

struct rendered {
	char *text; /* free it */
	size_t size;
};

static inline struct rendered render_as(const struct cbt_snapshot *snapshot, const char *name)
{
	struct cbt_render_options options = { 0 };
	struct rendered rendered;
	FILE *out = open_memstream(&rendered.text, &rendered.size);

	assert_int_equal(format_write(format_named(name), snapshot, &options, out, name, NULL), 0);
	fclose(out);
	return rendered;
}

/* NULL if the bytes are refused. */
static inline struct cbt_snapshot *load_bytes(const void *bytes, size_t size,
					      struct cbt_error *error)
{
	struct cbt_snapshot *snapshot = snapshot_new();
	int fd = memfd_create("input", 0);

	assert_int_equal(pwrite(fd, bytes, size, 0), size);
	if (!load_descriptor(snapshot, fd, error))
		return snapshot;
	cbt_snapshot_free(snapshot);
	return NULL;
}

static inline struct cbt_snapshot *load_text(const char *text)
{
	struct cbt_error error;
	struct cbt_snapshot *snapshot = load_bytes(text, strlen(text), &error);

	if (!snapshot) {
		fail_msg("%s, in: %.2000s", error.message, text);
		abort();
	}
	return snapshot;
}

static inline void assert_refused(const char *text, const char *cause)
{
	struct cbt_error error;

	assert_null(load_bytes(text, strlen(text), &error));
	assert_contains(error.message, cause);
}

static inline void assert_same_report(const struct cbt_snapshot *a, const struct cbt_snapshot *b,
				      const char *format)
{
	struct rendered first = render_as(a, format), second = render_as(b, format);

	assert_string_equal(first.text, second.text);
	assert_int_equal(first.size, second.size);
	assert_memory_equal(first.text, second.text, first.size);
	free(first.text);
	free(second.text);
}

#endif
