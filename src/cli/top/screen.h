/* The terminal: taking it, writing UTF-8 to it whatever its locale, and giving it back. */
#ifndef CLI_TOP_SCREEN_H
#define CLI_TOP_SCREEN_H

#define NCURSES_WIDECHAR 1

#include <curses.h>
#include <stdbool.h>
#include <stddef.h>

bool screen_open(void);
void screen_close(void);

bool screen_has_utf8(void);

/* For what is late or lost: red, or bold without colour. */
attr_t screen_alarm(void);

/* Writes as much of TEXT's first SIZE bytes as fits in WIDTH cells; returns how many bytes. */
size_t screen_put_part(int y, int x, int width, attr_t style, const char *text, size_t size);
void screen_put(int y, int x, int width, attr_t style, const char *text);

/* How many bytes of TEXT's first SIZE fit in WIDTH cells. */
size_t screen_fit(const char *text, size_t size, int width);

#endif
