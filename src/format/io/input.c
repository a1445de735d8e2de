#include "format/io/input.h"

#include "format/utf8.h"

#include <endian.h>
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

/* The size at the end of a gzip file: of its last member, modulo 4 GiB, and noise if it was cut. */
static uint32_t read_stated_size(int fd, off_t file_size)
{
	uint32_t size;

	return pread(fd, &size, sizeof(size), file_size - 4) == sizeof(size) ? le32toh(size) : 0;
}

/*
 * Whether the file will pass the limit. Its stated size is believed if the ratio so far bears it
 * out; otherwise the rest is inflated, which is several times faster than parsing it.
 */
static bool inflates_past_limit(struct input *input)
{
	uint64_t size = input->size;
	char scratch[16384];
	int got;

	if (size * input->file_size <= MAX_SIZE * gzoffset(input->source))
		return false;
	if (input->stated_size > MAX_SIZE)
		return true;
	while (size <= MAX_SIZE && (got = gzread(input->source, scratch, sizeof(scratch))) > 0)
		size += got;
	/* This fails on damaged data, which the next read then reports. */
	gzseek(input->source, (z_off_t)input->size, SEEK_SET);
	return size > MAX_SIZE;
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
	if (input->size >= MEASURE_AT_SIZE && !input->measured && !input->fault.status) {
		input->measured = true;
		if (inflates_past_limit(input))
			fail_size(input);
	}
	return input->fault.status ? 0 : (size_t)got;
}

static bool read_code_unit(struct input *input, uint32_t *unit)
{
	unsigned char bytes[2];

	if (read_bytes(input, bytes, 2) != 2)
		return false;
	*unit = (uint32_t)bytes[!input->big_endian] << 8 | bytes[input->big_endian];
	return true;
}

/* What a spreadsheet calls Unicode text, and what PowerShell's `>` writes. */
static size_t read_utf16(struct input *input, char *bytes, size_t size)
{
	uint32_t code, low;
	size_t used = 0;

	while (used + 4 <= size && read_code_unit(input, &code)) {
		if ((code & 0xfc00) == 0xd800 && read_code_unit(input, &low))
			code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
		used += utf8_encode(code, bytes + used);
	}
	return used;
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

	input->big_endian = !strcmp(head, "\xfe\xff");
	input->is_utf16 = input->big_endian || !strcmp(head, "\xff\xfe");
	if (input->is_utf16) {
		size = read_utf16(input, head, FORMAT_HEAD_SIZE);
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
		input->file_size = status.st_size;
		input->stated_size = read_stated_size(fd, status.st_size);
	}
	if (input->file_size > MAX_SIZE)
		fail_size(input);
	read_head(input);
	return input;
}

void input_close(struct input *input)
{
	if (input->file)
		fclose(input->file);
	gzclose(input->source);
	free(input);
}
