#include "format/io/input.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define MAX_SIZE (1ULL << 30)
#define MEASURE_AT_SIZE (16 << 20)

static void fail_size(struct input *input)
{
	fail(&input->fault,
	     "it is larger than the limit of 1 GiB, uncompressed; record a shorter run");
}

/* Inflating the rest is several times faster than parsing it, so a refusal comes that much sooner.
 */
static bool inflates_past_limit(struct input *input)
{
	bool past;

	gzseek(input->source, MAX_SIZE, SEEK_SET);
	past = gzgetc(input->source) != -1;
	/* This fails on damaged data, which the next read then reports. */
	gzseek(input->source, (z_off_t)input->size, SEEK_SET);
	return past;
}

static size_t read_bytes(struct input *input, void *bytes, size_t size)
{
	int got, status;

	if (input->fault.status)
		return 0;
	got = gzread(input->source, bytes, size < MAX_SIZE ? (unsigned)size : MAX_SIZE);
	gzerror(input->source, &status);
	if (status == Z_ERRNO)
		fail(&input->fault, "%m");
	else if (status == Z_BUF_ERROR)
		fail(&input->fault, "it is cut short; copy or record it again");
	else if (status != Z_OK)
		fail(&input->fault, "its compressed data is damaged; copy it again, as binary "
				    "(ssh -t changes line ends)");
	input->size += got > 0 ? got : 0;
	if (input->size > MAX_SIZE)
		fail_size(input);
	if (input->size >= MEASURE_AT_SIZE && input->can_measure && !input->fault.status) {
		input->can_measure = false;
		if (inflates_past_limit(input))
			fail_size(input);
	}
	return input->fault.status ? 0 : (size_t)got;
}

/* What a spreadsheet calls Unicode text, and what PowerShell's `>` writes. */
static size_t read_utf16(struct input *input, char *bytes, size_t size)
{
	size_t room = size;

	for (;;) {
		bool stopped = iconv(input->utf16, &input->undecoded, &input->undecoded_size,
				     &bytes, &room) == (size_t)-1;
		size_t got;

		if (stopped && (errno == E2BIG || !room))
			break;
		if (stopped && errno == EILSEQ) {
			/* Half a surrogate pair. */
			*bytes++ = '?';
			room--;
			input->undecoded += 2;
			input->undecoded_size -= 2;
			continue;
		}
		input->undecoded = memmove(input->raw, input->undecoded, input->undecoded_size);
		got = read_bytes(input, input->raw + input->undecoded_size,
				 sizeof(input->raw) - input->undecoded_size);
		if (!got)
			break;
		input->undecoded_size += got;
	}
	return size - room;
}

static size_t start_utf16(struct input *input, const char *encoding)
{
	input->utf16 = iconv_open("UTF-8", encoding);
	input->is_utf16 = (intptr_t)input->utf16 != -1;
	input->undecoded = input->raw;
	if (input->is_utf16)
		return read_utf16(input, input->head, FORMAT_HEAD_SIZE);
	fail(&input->fault, "this C library cannot convert %s: %m; save it as UTF-8", encoding);
	return 0;
}

static ssize_t read_cookie(void *cookie, char *bytes, size_t size)
{
	struct input *input = cookie;
	size_t left = input->head_size - input->head_used;

	if (left) {
		size = size < left ? size : left;
		memcpy(bytes, input->head + input->head_used, size);
		input->head_used += size;
		return (ssize_t)size;
	}
	return (ssize_t)(input->is_utf16 ? read_utf16(input, bytes, size)
					 : read_bytes(input, bytes, size));
}

static void read_head(struct input *input)
{
	char *head = input->head;
	size_t size = read_bytes(input, head, 2);

	if (!strcmp(head, "\xff\xfe")) {
		size = start_utf16(input, "UTF-16LE");
	} else if (!strcmp(head, "\xfe\xff")) {
		size = start_utf16(input, "UTF-16BE");
	} else {
		size += read_bytes(input, head + size, 1);
		if (!strcmp(head, "\xef\xbb\xbf"))
			size = 0;
		size += read_bytes(input, head + size, FORMAT_HEAD_SIZE - size);
	}
	head[size] = '\0';
	input->head_size = size;
}

struct input *input_open(int fd)
{
	struct input *input = calloc(1, sizeof(*input));
	struct stat status;

	if (input)
		input->source = gzdopen(fd, "r");
	if (!input || !input->source) {
		close(fd);
		free(input);
		return NULL;
	}
	input->file = fopencookie(input, "r", (cookie_io_functions_t){ .read = read_cookie });
	if (!input->file) {
		input_close(input);
		return NULL;
	}
	if (!fstat(fd, &status) && S_ISREG(status.st_mode)) {
		if ((uint64_t)status.st_size > MAX_SIZE)
			fail_size(input);
		input->can_measure = !gzdirect(input->source);
	}
	read_head(input);
	return input;
}

void input_close(struct input *input)
{
	if (input->file)
		fclose(input->file);
	if (input->is_utf16)
		iconv_close(input->utf16);
	gzclose(input->source);
	free(input);
}
