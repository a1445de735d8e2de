#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stddef.h>
#include <stdint.h>

/* Replaces with '?' each byte of a control character, a bidi override or broken UTF-8. */
void text_make_printable(char *text);

/* "850 ns", "12.4 µs", "18.2 ms", "3.05 s". Use as text_time(ns).text within one expression. */
struct short_text {
	char text[32];
};
struct short_text text_time(uint64_t ns);

#endif
