#include "format/io/gzip.h"

#include <stdbool.h>
#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW (MAX_WBITS + 16)
#define LEVEL 4 /* higher levels cost much time for little gain */
#define MEMORY_LEVEL 8

struct gzip {
	z_stream stream;
	FILE *out;
};

static bool pump(struct gzip *gzip, int flush)
{
	unsigned char buffer[16384];

	do {
		size_t size;

		gzip->stream.next_out = buffer;
		gzip->stream.avail_out = sizeof(buffer);
		if (deflate(&gzip->stream, flush) == Z_STREAM_ERROR)
			return false;
		size = sizeof(buffer) - gzip->stream.avail_out;
		if (fwrite(buffer, 1, size, gzip->out) != size)
			return false;
	} while (!gzip->stream.avail_out);
	return true;
}

static ssize_t gzip_write(void *cookie, const char *bytes, size_t size)
{
	struct gzip *gzip = cookie;

	gzip->stream.next_in = (const unsigned char *)bytes;
	gzip->stream.avail_in = (uInt)size;
	return gzip->stream.avail_in == size && pump(gzip, Z_NO_FLUSH) ? (ssize_t)size : 0;
}

static int gzip_close(void *cookie)
{
	struct gzip *gzip = cookie;
	bool finished = pump(gzip, Z_FINISH);

	deflateEnd(&gzip->stream);
	free(gzip);
	return finished ? 0 : EOF;
}

FILE *gzip_open(FILE *out)
{
	cookie_io_functions_t functions = { .write = gzip_write, .close = gzip_close };
	struct gzip *gzip = calloc(1, sizeof(*gzip));
	FILE *file = NULL;

	if (!gzip)
		return NULL;
	gzip->out = out;
	if (deflateInit2(&gzip->stream, LEVEL, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) == Z_OK)
		file = fopencookie(gzip, "w", functions);
	if (!file) {
		deflateEnd(&gzip->stream);
		free(gzip);
	}
	return file;
}
