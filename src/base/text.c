#include "base/text.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

static bool is_printable(uint32_t code)
{
	return code >= 0x20 && !(code >= 0x7f && code < 0xa0) &&
	       !(code >= 0x2028 && code <= 0x202e) && !(code >= 0x2066 && code <= 0x2069) &&
	       !(code >= 0xd800 && code <= 0xdfff) && code != 0xfffe && code != 0xffff &&
	       code <= 0x10ffff;
}

/* The length of the printable character at TEXT, or 0. */
static int printable_length(const unsigned char *text)
{
	static const uint32_t shortest_form[] = { 0, 0, 0x80, 0x800, 0x10000 };
	int length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	uint32_t code = text[0] & (0xffU >> (length + 1));

	if (text[0] < 0x80)
		return is_printable(text[0]);
	if (text[0] < 0xc0 || text[0] >= 0xf8)
		return 0;
	for (int i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	return code >= shortest_form[length] && is_printable(code) ? length : 0;
}

void text_make_printable(char *text)
{
	while (*text) {
		int length = printable_length((const unsigned char *)text);

		if (length)
			text += length;
		else
			*text++ = '?';
	}
}

struct short_text text_time(uint64_t ns)
{
	struct short_text out;

	if (ns < 1000)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " ns", ns);
	else if (ns < 999500)
		snprintf(out.text, sizeof(out.text), "%.3g µs", (double)ns / 1e3);
	else if (ns < 999500000)
		snprintf(out.text, sizeof(out.text), "%.3g ms", (double)ns / 1e6);
	else if (ns < 100000000000)
		snprintf(out.text, sizeof(out.text), "%.3g s", (double)ns / 1e9);
	else
		snprintf(out.text, sizeof(out.text), "%.0f s", (double)ns / 1e9);
	return out;
}
