/*
 * Reads JSON a value at a time. A parser that builds a tree would need gigabytes for a large
 * capture, and the usual ones lose the upper half of the 64-bit keys and addresses.
 *
 * The first fault is kept. After it every function does nothing and every loop ends, so callers
 * check `failed` once.
 */
#ifndef FORMAT_JSON_SCAN_H
#define FORMAT_JSON_SCAN_H

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define SCAN_MAX_TEXT (1 << 20)

struct scanner {
	FILE *in;
	struct cbt_error *error;
	const char *field; /* what is being read, for messages */
	bool failed;
	bool opened; /* a bracket was the last thing read */
	int next;    /* the character to come, or EOF */
	unsigned long line;
	char text[SCAN_MAX_TEXT + 8];
};

void scan_start(struct scanner *scanner, FILE *in, struct cbt_error *error);
void scan_fail(struct scanner *scanner, const char *format, ...) PRINTF_LIKE(2, 3);

/* The first character of the next value, or EOF. */
int scan_peek(struct scanner *scanner);

/* Use as: scan_open(s, '['); while (scan_more(s, ']')) ...; within an object, call scan_key. */
void scan_open(struct scanner *scanner, char bracket);
bool scan_more(struct scanner *scanner, char bracket);

/* Never NULL, and valid until the next call on the scanner. */
const char *scan_key(struct scanner *scanner);
const char *scan_text(struct scanner *scanner);

/* Takes a null if that is what comes. */
bool scan_null(struct scanner *scanner);
bool scan_bool(struct scanner *scanner);
uint64_t scan_unsigned(struct scanner *scanner, uint64_t limit);
int64_t scan_signed(struct scanner *scanner, int64_t low, int64_t high);
double scan_real(struct scanner *scanner);
void scan_skip(struct scanner *scanner);
/* Skips an object or an array, and asks no more of what is inside than that its brackets pair. */
void scan_skip_brackets(struct scanner *scanner);

#endif
