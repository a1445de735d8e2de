/* Chooses the sections. The summary comes last, where a terminal leaves the reader. */
#ifndef FORMAT_TEXT_WRITE_H
#define FORMAT_TEXT_WRITE_H

#include "format/format.h"

format_write_fn text_write;

#endif
