/* The C library's symbols, as programs spell them in their source. */
#ifndef BASE_C_NAMES_H
#define BASE_C_NAMES_H

struct c_name {
	char text[64];
};

/* "printf" for __printf_chk, "fopen" for fopen64, "scanf" for __isoc99_scanf. Cut if too long. */
struct c_name c_source_name(const char *symbol);

#endif
