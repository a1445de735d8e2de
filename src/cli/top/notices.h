/* The trace's notices, which come on any thread, kept off the screen. */
#ifndef CLI_TOP_NOTICES_H
#define CLI_TOP_NOTICES_H

#include <stdbool.h>
#include <stddef.h>

void notices_hold(bool hold);

/* Copies the first line of the latest one, if any has come since the last call. */
bool notices_take(char *text, size_t size);

#endif
