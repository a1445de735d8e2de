#ifndef FORMAT_IO_GZIP_H
#define FORMAT_IO_GZIP_H

#include <stdio.h>

/* A stream that compresses into OUT; closing it leaves OUT open. NULL when out of memory. */
FILE *gzip_open(FILE *out);

#endif
