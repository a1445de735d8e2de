/* A file as the readers want it: decompressed, in UTF-8, without a byte-order mark, bounded. */
#ifndef FORMAT_IO_INPUT_H
#define FORMAT_IO_INPUT_H

#include "format/format.h"

#include <iconv.h>

struct input {
	FILE *file;
	char head[FORMAT_HEAD_SIZE + 1]; /* how the file starts, as a string */
	size_t head_size;
	struct cbt_error fault; /* why the file ended early, if its status is set */

	struct gzFile_s *source;
	size_t head_used;
	uint64_t size;	  /* read so far, decompressed */
	bool can_measure; /* it is compressed, can be rewound, and has not been measured yet */

	bool is_utf16;
	iconv_t utf16;
	char raw[4096], *undecoded;
	size_t undecoded_size;
};

/* Takes over FD. Check input->fault afterwards; NULL only when out of memory. */
struct input *input_open(int fd);
void input_close(struct input *input);

#endif
